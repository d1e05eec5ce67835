"""Gathers the repairs for one file, and lets a parser, where there is one, drop those that cannot be right."""

from collections.abc import Callable, Iterator, Sequence

from mayday.investigators.syntax import blocks, habits, items, marks
from mayday.investigators.syntax.page import Line, Page, Repair
from mayday.investigators.syntax.parsers import STRICT, Parser, parser_for

Finder = Callable[[Page, int], Iterator[Repair]]
LINES_BACK = 3
MOST_PARSES = 60
FAR = 0.75  # for a flaw that is plain to see, but not near the blamed line
_PLAIN_TO_SEE = (marks.lookalikes, marks.quotes, marks.brackets)
_BY_HABIT = (habits.terminators, habits.separators, habits.assignments, items.joins, habits.gaps, habits.indentation)


def repairs(path: str, lines: Sequence[str], blamed: int | None, said: str = "", whole: bool = True) -> list[Repair]:
    """Returns repairs, likeliest first. `blamed` indexes the lines, and `whole` says that they are the whole file."""
    parser = parser_for(path) if whole else None
    refused = parser(lines) if parser else None
    page = Page(path, lines)
    if parser and refused:
        at = min(refused, len(lines)) - 1
        # Where the program blames another line, it may read a dialect that this parser does not.
        if (found := _parsing(parser, refused, lines, _all(page, [at, blamed], said, whole))) or blamed in (None, at):
            return found
    found = [repair for repair in _all(page, [blamed], said, whole) if not repair.speculative]
    if parser and not refused:
        # Two strings with no comma between them parse, as one string.
        found = [r for r in found if not path.endswith(STRICT) or ("comma" in r.flaw and _all_text(page.lines[r.at]))]
        return [repair for repair in found if parser(_with(lines, repair)) is None][:MOST_PARSES]
    return found


def _all_text(line: Line) -> bool:
    return not line.bare.strip(" \t\"'_")


def _with(lines: Sequence[str], repair: Repair) -> list[str]:
    return [*lines[: repair.at], *repair.new.split("\n"), *lines[repair.at + 1 :]]


def _parsing(parser: Parser, refused: int, lines: Sequence[str], found: list[Repair]) -> list[Repair]:
    """Keeps the repairs that make the file parse.

    Failing that, keeps those that move the parser on to another fault.
    """
    verdicts = [(repair, parser(_with(lines, repair))) for repair in found[:MOST_PARSES]]
    if mended := [repair for repair, line in verdicts if line is None]:
        lift = max(1, 0.85 / mended[0].likelihood)
        return [repair._replace(likelihood=repair.likelihood * lift) for repair in mended]
    further = [r for r, line in verdicts if line and line > max(refused, r.at + 2) and r.likelihood >= 0.55]
    elsewhere = [r for r, line in verdicts if line and line < r.at and line != refused and not r.speculative]
    return [repair._replace(likelihood=repair.likelihood * 0.8) for repair in further + elsewhere][:2]


def _all(page: Page, blamed: list[int | None], said: str, whole: bool) -> list[Repair]:
    best: dict[tuple[int, str], Repair] = {}
    for repair in (repair for at in dict.fromkeys(blamed) for repair in _around(page, at, said, whole)):
        rival = best.get((repair.at, repair.new))
        if rival:
            stronger = max(repair, rival, key=lambda each: each.likelihood)
            repair = stronger._replace(speculative=repair.speculative and rival.speculative)
        if repair.new != page.lines[repair.at].text and Line.of(repair.new.partition("\n")[0]).bare.strip():
            best[repair.at, repair.new] = repair
    return sorted(best.values(), key=lambda repair: -repair.likelihood)


def _around(page: Page, blamed: int | None, said: str, whole: bool) -> Iterator[Repair]:
    """A parser notices a missing mark only at the next token, so the lines before the blamed one are suspects too."""
    if not page.live:
        return
    before = [at for at in reversed(page.live) if blamed is not None and at <= blamed]
    weights = {at: 1 - 0.04 * rank**2 for rank, at in enumerate(before[: LINES_BACK + 1])}
    if before and (after := next((at for at in page.live if at > before[0]), None)):
        weights[after] = 0.6  # some programs count lines from 0
    for at in page.live:
        earlier = blamed is None or at < blamed
        finders: tuple[Finder, ...]
        if at in weights or blamed is None:
            finders = (*_PLAIN_TO_SEE, *_BY_HABIT)
        else:
            finders = _PLAIN_TO_SEE if earlier and whole else (marks.quotes,) if at in before[:10] else ()
        for repair in (repair for finder in finders for repair in finder(page, at)):
            plain = repair.likelihood >= 0.8 and not repair.speculative
            if at in weights or plain or (blamed is None and not repair.speculative):
                weight = max(weights.get(at, FAR), FAR * plain)
                yield repair._replace(likelihood=repair.likelihood * weight)
    if whole:
        yield from blocks.unclosed(page, said)
        yield from blocks.unopened(page)
