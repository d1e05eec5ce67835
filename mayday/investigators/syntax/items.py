"""Repairs two adjacent items within brackets that lack a comma, or the sign between a key and its value."""

import re
from collections.abc import Iterator

from mayday.investigators.syntax.page import PAIRS, Line, Page, Repair

_GAP = re.compile(r"""(?<=[\w"')\]}]) +(?=[\w"'$(\[{])""")
_SIGN = re.compile(r"\s*=>\s*|:\s+|\s=\s")
_JOINING = re.compile(
    r"and|as|async|await|case|do|else|for|from|function|if|in|instanceof|is|lambda|new|not|of|or|return|then|typeof"
    r"|unless|use|yield"
)


def _inside(line: Line, spot: int) -> tuple[str, int] | None:
    """Returns the text in the innermost brackets around a spot, with nested ones blanked, and the spot's index."""
    opened = Line(line.text, line.bare[:spot]).loose_brackets[0]
    if not opened:
        return None
    text, depth = "", 0
    for char in line.bare[opened[-1] + 1 :]:
        depth += (char in PAIRS) - (char in PAIRS.values())
        if depth < 0:
            break
        text += "_" if depth else char
    return (text, spot - opened[-1] - 1) if ";" not in text else None


def _are_values(before: str, after: str) -> bool:
    """Returns whether both sides are surely values.

    Two bare words may be a type and a name, so one side must be a string or a variable.
    """
    left, right = re.search(r"\$?\w*$", before), re.match(r"\w*", after)
    assert left and right
    if _JOINING.fullmatch(left[0]) or _JOINING.fullmatch(right[0]):
        return False
    return before[-1] in "\"'" or after[0] in "\"'" or left[0].startswith("$")


def joins(page: Page, at: int) -> Iterator[Repair]:
    line = page.lines[at]
    for gap in _GAP.finditer(line.bare) if len(line.text) <= 300 else ():
        if not (inside := _inside(line, gap.start())):
            continue
        text, spot = inside
        item = text[:spot].rpartition(",")[2] + text[spot:].partition(",")[0]
        doubtful = not _are_values(line.bare[: gap.start()], line.bare[gap.end() :])
        sign = None if _SIGN.search(item) else _SIGN.search(text)
        if sign:
            yield Repair(at, line.spliced(*gap.span(), sign[0]), f"lacks a {sign[0].strip()}", 0.7, doubtful)
        yield Repair(at, line.spliced(gap.start(), gap.start(), ","), "lacks a comma", 0.55, doubtful or bool(sign))
        for other in (": ", " = "):
            yield Repair(at, line.spliced(*gap.span(), other), f"lacks a {other.strip()}", 0.4, speculative=True)
