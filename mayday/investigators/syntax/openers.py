"""Finds where the opening bracket may belong, when a line closes a bracket that it never opened."""

import re
from collections.abc import Iterator

from mayday.investigators import words
from mayday.investigators.syntax.page import OPENERS, Line, Page, Repair

_CONDITION = re.compile(r"\s*(?:\}\s*)?(?:(?:else )?if|els(?:e)?if|while|for|foreach|switch|catch|unless|my) +(?=[^(])")
# The opener probably belongs where a name runs straight into a value, the closer or another bracket.
_SEAMS = {r"""(?<=\w)(?=["'][_"']|\$\w)""": 0.8, r"(?<=[A-Za-z])(?=\)$)": 0.5, r"(?<=\w)(?=[(\[{])": 0.5}


def unopened(page: Page, at: int, spot: int) -> Iterator[Repair]:
    line = page.lines[at]
    closer = line.bare[spot]
    opener = OPENERS[closer]
    flaw = f"lacks its opening {opener}"
    if heading := re.fullmatch(r"(\s*)(?:[\w .:\"-]+\]|\[?[\w.-]+\]\])", line.bare):
        yield Repair(at, line.spliced(heading.end(1), heading.end(1), "["), "lacks its opening [", 0.85)
    elif half := re.search(r"(?<![{$])\{(?=[^{}%]*\}\}(?!;))", line.bare):
        yield Repair(at, line.spliced(half.start(), half.start(), "{"), "lacks an opening {", 0.85)
    elif line.bare[:spot].strip():
        yield Repair(at, line.spliced(spot, spot + 1, ""), f"has a stray {closer}", 0.7)
        for place, likelihood in _places(page, line, spot):
            yield Repair(at, line.spliced(place, place, opener), flaw, likelihood)
        yield Repair(at, line.spliced(len(line.indent), len(line.indent), opener), flaw, 0.6, speculative=True)


def _places(page: Page, line: Line, spot: int) -> Iterator[tuple[int, float]]:
    before, closer = line.bare[:spot], line.bare[spot]
    yield from ((place, 0.85) for place in _run_together(page, before))
    if closer == ")" and (condition := _CONDITION.match(before)):
        yield condition.end(), 0.85
    elif around := Line(line.text, before).loose_brackets[0]:
        yield around[-1] + 1, 0.75 if re.search(r":|=>", before[around[-1] :]) else 0.6
    elif value := re.search(r"(?:=>?|:)\s*(?=\S)", before):
        yield value.end(), 0.55
    elif re.fullmatch(r"\s*[\w.-]+", before):
        yield len(line.indent), 0.6
    unquoted = re.sub(r"""(["'])_*\1""", lambda string: f"{string[1]}_".ljust(len(string[0])), before + closer)
    for seam, likelihood in _SEAMS.items():
        yield from ((found.start(), likelihood) for found in list(re.finditer(seam, unquoted))[-1:])


def _run_together(page: Page, code: str) -> Iterator[int]:
    """Yields the positions that split a name which occurs nowhere else into two known names."""
    for found in re.finditer(r"[A-Za-z]\w{4,60}", code):
        name = found[0]
        if page.names[name] > 1 or name in words.python_names():
            continue
        for cut in range(3, len(name) - 2):
            halves = (name[:cut], name[cut:])
            used = [half in page.names for half in halves]
            real = [own or half in words.python_names() for own, half in zip(used, halves, strict=True)]
            plain = "_" not in name[cut - 1 : cut + 1] and not any(map(words.odd_pieces, halves))
            if all(real) or (any(used) and plain and min(map(len, halves)) > 3):
                yield found.start() + cut
