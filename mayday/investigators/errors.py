"""Follows the error to its file and line, and repairs what it finds there. It needs no healthy generation."""

import re
from collections.abc import AsyncIterator
from typing import NamedTuple

from mayday.investigators.actions import fit
from mayday.investigators.clues import WORD, Clues, Place, names_file
from mayday.investigators.desk import Desk
from mayday.investigators.repairs import repairs
from mayday.rules.fix import RELOAD_ONLY, Draft, Fix, RunAction
from mayday.rules.hypothesis import Brief, Hypothesis
from mayday.tools.evidence import Excerpt, Hits, LogEntries, NearNames, ServiceInfo

TOOLS = frozenset({"recent_errors", "service_info", "config_read", "code_read", "file_search", "similar_names"})
MOST_EDITS = 5


class Guess(NamedTuple):
    likelihood: float
    cause: str
    draft: Draft
    evidence: tuple[str, ...]


def bid(brief: Brief) -> tuple[float, str]:
    if not brief.errors:
        return 0.3, "only the checks' own words are there to follow"
    return (0.5 if brief.changed else 0.8), "there are errors to follow"


async def investigate(brief: Brief, desk: Desk) -> list[Hypothesis]:
    logged = await desk.call(LogEntries, "recent_errors")
    info = await desk.call(ServiceInfo, "service_info")
    if info is None:
        return []
    clues = Clues.of(brief, [entry.text for entry in logged.entries] if logged else [])
    found = _actions(brief, info, clues, tuple(desk.calls))
    guesses = [guess async for guess in _syntax(clues, info, desk)] + [g async for g in _spelling(clues, desk)]
    # Where something is known to have changed, going back is safer than anything new.
    weight = 0.4 if brief.changed else 1
    for guess in sorted(guesses, key=lambda guess: -guess.likelihood)[:MOST_EDITS]:
        if fix := await desk.draft([guess.draft]):
            sure = round(guess.likelihood * weight, 2)
            found.append(
                Hypothesis(investigator="errors", cause=guess.cause, confidence=sure, evidence=guess.evidence, fix=fix)
            )
    return found


def _actions(brief: Brief, info: ServiceInfo, clues: Clues, evidence: tuple[str, ...]) -> list[Hypothesis]:
    found = []
    # With no reload, no edit can bring back a process that is gone.
    gone = not info.reloads and all(check.symptom in ("down", "timeout") for check in brief.health.failing)
    for action in info.actions:
        score = fit(action, [other for other in info.actions if other != action], brief.health, clues)
        cause = (
            f"The failure fits the action {action.name}."
            if score
            else f"Nothing points at {action.name}, but it is declared."
        )
        sure = round(0.05 + score * (0.85 if gone else 0.5), 2)
        fix = Fix(parts=(RunAction(name=action.name),))
        found.append(Hypothesis(investigator="errors", cause=cause, confidence=sure, evidence=evidence, fix=fix))
    if info.reloads:
        cause = "The running process may be at fault, and not its files."
        found.append(Hypothesis(investigator="errors", cause=cause, confidence=0.3, evidence=evidence, fix=RELOAD_ONLY))
    return found


def _watched(place: Place, info: ServiceInfo) -> list[tuple[str, str]]:
    return [(file.link or file.path, file.area) for file in info.files if names_file(place.path, file.path)]


async def _syntax(clues: Clues, info: ServiceInfo, desk: Desk) -> AsyncIterator[Guess]:
    places = [(path, area, place.line) for place in clues.places for path, area in _watched(place, info)]
    for path, area, line in list(dict.fromkeys(places))[:3]:
        excerpt = await desk.call(Excerpt, f"{area}_read", path=path, line=max(1, line - 40), count=80)
        for repair in repairs(excerpt.lines, line - excerpt.first_line) if excerpt else ():
            assert excerpt
            number = excerpt.first_line + repair.at
            draft = Draft(path=excerpt.path, line=number, old=excerpt.lines[repair.at], new=repair.new)
            yield Guess(repair.likelihood, f"{excerpt.path}:{number} {repair.cause}.", draft, tuple(desk.calls[-1:]))


async def _spelling(clues: Clues, desk: Desk) -> AsyncIterator[Guess]:
    causes = "\n".join([*clues.quoted, *(text.strip().rpartition("\n")[2] for text in clues.texts)])
    suspects = [word for word in dict.fromkeys(WORD.findall(causes)) if len(word) > 3]
    near = await desk.call(NearNames, "similar_names", names=suspects[:60])
    if near is None:
        return
    cited = tuple(desk.calls[-1:])
    rare = [name for name in near.names if 0 < near.uses[name.name] <= 2]
    for name in sorted(rare, key=lambda name: (name.distance, not name.is_file))[:MOST_EDITS]:
        hits = await desk.call(Hits, "file_search", text=name.name)
        for hit in hits.hits[:2] if hits else ():
            new = re.sub(rf"\b{re.escape(name.name)}\b", name.near, hit.text)
            cause = f"{hit.path}:{hit.line} says {name.name}, which looks like a misspelling of {name.near}."
            draft = Draft(path=hit.path, line=hit.line, old=hit.text, new=new)
            yield Guess(0.85 - 0.1 * name.distance, cause, draft, cited + tuple(desk.calls[-1:]))
