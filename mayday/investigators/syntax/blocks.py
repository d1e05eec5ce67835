"""Repairs blocks that are never closed or never opened. A parser notices far too late, but indentation shows where."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mayday.investigators.syntax.page import OPENERS, PAIRS, Line, Page, Repair
from mayday.rules.text.spelling import slips

_TAG = re.compile(r"<(?P<end>/?)(?P<name>[A-Za-z][\w:.-]*)[^<>]*(?<!/)>")
_TEMPLATE_TAG = re.compile(r"\{%-?\s*(?P<end>(?:end)?)(?P<name>\w+).*?%\}")
_NEED_NO_END = frozenset({"br", "hr", "img", "input", "link", "meta", "li", "p", "td", "tr", "option", "set"})
_KEYWORD_BLOCKS = {
    r"\s*if\b.*\bthen$": ("fi", "end"),
    r".*\bdo(?: \|.*\|)?$": ("done", "end"),
    r"\s*case\b.*\bin$": ("esac",),
    r"\s*(?:def|class|module|if|unless|begin|case|(?:local )?function)\b.*(?<![:{])$": ("end",),
}
_MIDDLE = re.compile(r"\s*(?:\{%-?\s*)?(?:else|elif|elsif|elseif|empty|when|rescue|ensure)\b")


class OpenBlock(NamedTuple):
    at: int
    closer: str
    closed_by: str  # a pattern for the line that closes it


def _last_inside(page: Page, at: int) -> tuple[int, Line | None]:
    """Returns the last line that is indented under this one, and the line after that."""
    last = at
    for other in (other for other in page.live if other > at):
        line = page.lines[other]
        if line.depth <= page.lines[at].depth and not _MIDDLE.match(line.bare):
            return last, line
        last = other
    return last, None


def _brackets(page: Page) -> Iterator[list[OpenBlock]]:
    for opener, closer in PAIRS.items():
        if page.surplus(opener) > 0:
            ats = [at for at in page.live if page.lines[at].bare.endswith(opener)]
            yield [OpenBlock(at, _closers(page.lines[at]), rf"\s*[)\]}}]*{re.escape(closer)}") for at in ats]


def _closers(line: Line) -> str:
    return "".join(PAIRS[line.bare[spot]] for spot in reversed(line.loose_brackets[0]))


def _tags(page: Page, said: str) -> Iterator[list[OpenBlock]]:
    text = "\n".join(line.code for line in page.lines)
    for pattern, form in ((_TAG, "</{}>"), (_TEMPLATE_TAG, "{{% end{} %}}")):
        found = [(at, hit) for at in page.live for hit in pattern.finditer(page.lines[at].bare)]
        names = dict.fromkeys(hit["name"] for _, hit in found if not hit["end"])
        ends = {hit["name"] for _, hit in found if hit["end"]}
        if ends - names.keys():
            continue  # an end with no start: one of them is misspelled, and nothing is missing
        for name in names:
            ats = [at for at, hit in found if hit["name"] == name and not hit["end"]]
            ended = [at for at, hit in found if hit["name"] == name and hit["end"]]
            paired = name in ends or page.extension == "xml" or (pattern is _TAG and "</html" not in text.lower())
            if pattern is _TEMPLATE_TAG:
                paired = name in ends or f"end{name}" in said or name in ("if", "for", "block")
            if paired and len(ats) > len(ended) and (name not in _NEED_NO_END or page.extension == "xml"):
                closed_by = rf"\s*(?:</|\{{%-?\s*end){re.escape(name)}\b"
                yield [OpenBlock(at, form.format(name), closed_by) for at in ats if at not in ended]


def _keywords(page: Page) -> Iterator[list[OpenBlock]]:
    shell = page.extension in ("sh", "bash") or bool(re.match(r"#!.*sh\b", page.lines[0].text))
    if shell or page.extension in ("rb", "ru", "lua"):
        found = []
        for at in page.live:
            ends = next((ends for sign, ends in _KEYWORD_BLOCKS.items() if re.match(sign, page.lines[at].bare)), ())
            if end := next((end for end in ends if (end != "end") == shell), None):
                found.append(OpenBlock(at, end, rf"\s*{end}\b"))
        yield [opening for opening in found if _last_inside(page, opening.at)[0] > opening.at]


def _closes(opening: OpenBlock, line: Line) -> bool:
    """Returns whether the line closes the block. An end tag that is almost right counts as misspelled, not missing."""
    nearly = len(opening.closer) > 3 and slips(opening.closer, line.bare.strip()) is not None
    return nearly or bool(re.match(opening.closed_by, line.bare))


def unclosed(page: Page, said: str) -> Iterator[Repair]:
    for openings in (*_brackets(page), *_tags(page, said), *_keywords(page)):
        for opening in reversed(openings):
            last, after = _last_inside(page, opening.at)
            line = page.lines[opening.at]
            if after and after.depth == line.depth and _closes(opening, after):
                if opening.closer.isalpha() and slips(opening.closer, after.bare.strip()):
                    at, flaw = next(at for at in page.live if at > last), f"misspells {opening.closer}"
                    yield Repair(at, after.spliced(len(after.indent), len(after.bare), opening.closer), flaw, 0.85)
                continue
            flaw = f"ends a block that line {opening.at + 1} opens, with no {opening.closer}"
            if last > opening.at:
                for end, likelihood, speculative in _endings(page, opening, after):
                    new = f"{page.lines[last].text}\n{line.indent}{opening.closer}{end}"
                    yield Repair(last, new, flaw, likelihood, speculative)
            else:
                yield from _unindented(page, opening, openings, flaw)


def _endings(page: Page, opening: OpenBlock, after: Line | None) -> Iterator[tuple[str, float, bool]]:
    """Yields what may follow the closer. A value in brackets either ends its statement or is one item of several."""
    line = page.lines[opening.at]
    valued = opening.closer[-1] in ")]" or bool(re.search(r"(?:=|\breturn)\s*\{$", line.bare))
    if opening.closer[-1] not in ")]}" or opening.closer.endswith("%}"):
        yield "", 0.8, False
        return
    item = re.search(r"(?::|=>)\s*[(\[{]$", line.bare) and after and after.depth == line.depth
    usual = "," if item else ";" if valued and any(other.bare.endswith(";") for other in page.lines) else ""
    yield usual, 0.8, False
    yield "" if usual else ",", 0.6, True


def _unindented(page: Page, opening: OpenBlock, openings: list[OpenBlock], flaw: str) -> Iterator[Repair]:
    """Closes a block that has no indentation to go by.

    It ends with its line, before the next block of its kind, or before the end of an outer block.
    """
    line = page.lines[opening.at]
    later = [at for at in page.live if at > opening.at]
    starts = {other.at for other in openings}
    outer = r"\s*(?:</|\{%-?\s*end)" if opening.closer[-1] == ">" or "%" in opening.closer else opening.closed_by
    stop = next((at for at in later if at in starts or re.match(outer, page.lines[at].bare)), None)
    if stop is not None and re.match(opening.closed_by, page.lines[stop].bare):
        return
    if len(opening.closer) > 2 and not re.fullmatch(r"\s*(?:<[^<>]*>|\{%[^{}]*%\})", line.bare):
        yield Repair(opening.at, line.ending(opening.closer), f"lacks its closing {opening.closer}", 0.8)
        return
    last = max((at for at in later if stop is None or at < stop), default=opening.at)
    yield Repair(last, f"{page.lines[last].text}\n{line.indent}{opening.closer}", flaw, 0.65)


def unopened(page: Page) -> Iterator[Repair]:
    first, final = page.lines[page.live[0]], page.lines[page.live[-1]].bare
    if first.depth and final in OPENERS and page.surplus(OPENERS[final]) < 0:
        yield Repair(page.live[0], f"{OPENERS[final]}\n{first.text}", f"lacks the {OPENERS[final]} before it", 0.8)
    for opener, closer in PAIRS.items():
        for at in page.live if page.surplus(opener) < 0 else ():
            line, (last, after) = page.lines[at], _last_inside(page, at)
            shut = after is not None and after.depth == line.depth and after.bare.lstrip().startswith(closer)
            if last > at and shut and not line.loose_brackets[0]:
                gap = "" if opener == "(" and line.bare[-1].isalnum() else " "
                yield Repair(at, line.ending(gap + opener), f"lacks its opening {opener}", 0.85)
