"""Follows the error to its file and line, and repairs what it finds there. It needs no healthy generation."""

from collections.abc import Iterator, Sequence

from mayday.investigators import modes, progress
from mayday.investigators.desk import Desk
from mayday.investigators.guess import Guess
from mayday.investigators.names import Speller
from mayday.investigators.sources import FEW_FILES, MALFORMED, Blame, Locator, Shelf
from mayday.investigators.syntax.parsers import parser_for
from mayday.investigators.syntax.repairs import repairs
from mayday.rules.diagnosis.actions import POINTED, destroys, fit
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.fixes.fix import RELOAD_ONLY, Edit, Fix, RunAction
from mayday.rules.investigation.hypothesis import Brief, Grounds, Hypothesis
from mayday.rules.text.spelling import names_in
from mayday.tools.api import table
from mayday.tools.api.evidence import ServiceInfo

TOOLS = frozenset({"recent_errors", "service_info", "config_read", "code_read", "file_search", "similar_names"})
MOST_EDITS = 4
LEAST, CONVINCING = 0.28, 0.55
SHARE_OF_BEST = 0.6  # each guess is a trial on the live service, so one far behind the best is dropped
SWEPT = 0.6  # for a flaw in a file that no error blames


def bid(brief: Brief) -> tuple[float, str]:
    if not brief.errors:
        return 0.3, "only the checks' own words are there to follow"
    return (0.5 if brief.changed else 0.8), "there are errors to follow"


async def investigate(brief: Brief, desk: Desk) -> list[Hypothesis]:
    logged = await desk.call(table.recent_errors)
    info = await desk.call(table.service_info)
    if info is None:
        return []
    clues, shelf = (
        Clues.of(brief.health, [*brief.errors, *(entry.text for entry in (logged.entries if logged else ()))]),
        Shelf(desk, info),
    )
    found = list(_actions(brief, info, clues, tuple(desk.calls)))
    silent = not brief.errors and not (logged and logged.entries)
    first = brief.round == 1 and not brief.attempts
    if first and silent and _has_stopped(brief, info) and any(each.confidence > CONVINCING for each in found):
        return found  # searching the files for the words of a refused connection would only delay the action
    for step in progress.steps(brief):
        found += await _edits(brief, shelf, Clues(step.errors), step.fix)
    return found + await _edits(brief, shelf, clues, Fix())


def _has_stopped(brief: Brief, info: ServiceInfo) -> bool:
    """It has been healthy, and now its process is gone or hangs."""
    return bool(info.generations) and all(check.symptom in ("down", "timeout") for check in brief.health.failing)


def _actions(brief: Brief, info: ServiceInfo, clues: Clues, evidence: tuple[str, ...]) -> Iterator[Hypothesis]:
    # With no reload, no edit can bring back a process that is gone.
    gone = not info.reloads and all(check.symptom in ("down", "timeout") for check in brief.health.failing)
    for action in info.actions:
        score = fit(action, [other for other in info.actions if other != action], brief.health, clues)
        if brief.diagnosis and action.name in brief.diagnosis.actions:
            score = max(score, POINTED)
        if score or not destroys(action):
            name = action.name
            cause = (
                f"The failure fits the action {name}." if score else f"Nothing points at {name}, but it is declared."
            )
            sure = round(0.05 + score * (0.85 if gone else 0.5), 2)
            fix = Fix(parts=(RunAction(name=name),))
            yield Hypothesis(investigator="errors", cause=cause, confidence=sure, evidence=evidence, fix=fix)
    if info.reloads and RELOAD_ONLY.id not in brief.refuted:
        cause = "The running process may be at fault, and not its files."
        yield Hypothesis(investigator="errors", cause=cause, confidence=0.3, evidence=evidence, fix=RELOAD_ONLY)


async def _edits(brief: Brief, shelf: Shelf, clues: Clues, earlier: Fix) -> list[Hypothesis]:
    """`earlier` was in place when these errors were seen, and each fix includes it."""
    desk, edits = shelf.desk, [part for part in earlier.parts if isinstance(part, Edit)]
    guesses = await _guesses(brief, shelf, clues, edits)
    # Where something is known to have changed, going back is safer than anything new.
    weight = 0.4 if brief.changed else 1
    found, refuted = [], brief.refuted
    for guess in _best(guesses):
        if (fix := await progress.extended(earlier, guess.draft, desk)) and fix.id not in refuted:
            cause = f"With {earlier.summary}, another fault shows: {guess.cause}" if earlier.parts else guess.cause
            sure, evidence = round(guess.likelihood * weight, 2), tuple(desk.calls)
            # Where the service has been healthy, new content takes a convincing error.
            doubted = not shelf.info.generations or guess.likelihood >= CONVINCING
            grounds: Grounds | None = "error" if guess.named and doubted else None
            found.append(
                Hypothesis(
                    investigator="errors", cause=cause, confidence=sure, evidence=evidence, fix=fix, grounds=grounds
                )
            )
    return found


async def _guesses(brief: Brief, shelf: Shelf, clues: Clues, edits: Sequence[Edit]) -> list[Guess]:
    blames = await Locator(shelf, clues, edits).blamed()
    lines = {b.source.hit(b.at): b.weight for b in sorted(blames, key=lambda b: b.weight) if b.at is not None}
    code = {file.path for file in shelf.info.files if file.area == "code"}
    speller = Speller(clues, shelf.info.root, code, dict(reversed(lines.items())))
    failing = {check.name for check in brief.health.failing}
    targets = " ".join(check.target for check in shelf.info.checks if check.name in failing)
    found = [guess for blame in blames for guess in _syntax(blame, clues)]
    spelled = await speller.guesses(shelf.desk)
    # A line that lacks a mark upsets the names around it, which are then not at fault.
    doubt = 0.6 if any(guess.likelihood >= 0.7 for guess in found) else 1
    found += [guess.scaled(doubt if guess.likelihood < 0.8 else 1) for guess in spelled]
    found += modes.guesses(shelf, clues, targets)
    # Files that have been healthy as they are do not explain a process that is gone or hangs.
    unexplained = all(guess.likelihood < CONVINCING for guess in found)
    if unexplained and not brief.changed and not _has_stopped(brief, shelf.info):
        unnamed = await speller.strays(shelf.desk)
        for file in shelf.config[:FEW_FILES]:
            if source := await shelf.read(file, 1, edits):
                unnamed += _syntax(Blame(source, None, SWEPT), clues)
        found += [guess._replace(named=_is_named(guess, clues.spoken)) for guess in unnamed]
    return found


def _syntax(blame: Blame, clues: Clues) -> Iterator[Guess]:
    source = blame.source
    if source.area == "code" and not clues.says(MALFORMED) and not parser_for(source.path):
        return  # it ran as far as this line, so it parses
    for repair in repairs(source.path, source.lines, blame.at, clues.said, source.whole)[:MOST_EDITS]:
        yield Guess.rewrite(repair.likelihood * blame.weight, source.hit(repair.at), repair.new, repair.flaw)


def _best(guesses: list[Guess]) -> list[Guess]:
    ranked = sorted(guesses, key=lambda guess: -guess.likelihood)
    least = max(LEAST, SHARE_OF_BEST * ranked[0].likelihood) if ranked else LEAST
    distinct = {guess.draft: guess for guess in reversed(ranked) if guess.likelihood >= least}
    return sorted(distinct.values(), key=ranked.index)[:MOST_EDITS]


def _is_named(guess: Guess, spoken: Clues) -> bool:
    """An error names the guess's file, or holds the very word that it would respell."""
    draft = guess.draft
    respelt = set(names_in(draft.old or "")) - set(names_in(draft.new or ""))
    return spoken.mentions_file(draft.path or "") or any(len(word) > 3 and word in spoken.words for word in respelt)
