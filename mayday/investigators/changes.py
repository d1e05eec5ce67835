"""What differs from the healthy generations? Proposes undoing it, the part that the errors mention first."""

import re

from mayday.investigators.clues import WORD, Clues
from mayday.investigators.desk import Desk
from mayday.rules.fix import ROW, Fix, describe
from mayday.rules.hypothesis import Brief, Hypothesis, Lead
from mayday.tools.evidence import Difference, Differences

TOOLS = frozenset({"snapshot_diff"})
STEPS_BACK = (1, 3, 7, 15)  # an older generation's differences include the newer ones', so few need be tried
NAMED = 2.0
_COMMENT = re.compile(r"\s*($|#(?!!|include|define)|//|;|--\s|/\*.*\*/\s*$|<!--.*-->\s*$)")
_VALUE = re.compile(r"[\w.:/-]*\w")


def bid(brief: Brief) -> tuple[float, str]:
    if brief.changed:
        return 0.9, f"{brief.changed} of the files and rows differ from a healthy generation"
    return 0, "nothing differs from a healthy generation"


def is_inert(difference: Difference) -> bool:
    short = max(len(difference.now), len(difference.healthy)) < 8  # a longer one is not shown whole
    return short and difference.line > 0 and all(map(_COMMENT.match, difference.now + difference.healthy))


def suspicion(difference: Difference, clues: Clues, failing: set[str]) -> float:
    if is_inert(difference):
        return -1
    now, healthy = (
        {t for line in side for p in (WORD, _VALUE) for t in p.findall(line)}
        for side in (difference.now, difference.healthy)
    )
    said = clues.words | set(_VALUE.findall(clues.text))
    gaps = [abs(line - difference.line) for line in clues.lines_in(difference.path)] if difference.line else []
    whole = not difference.line and not difference.path.startswith(ROW)
    around = {
        word.lower()
        for line in (*difference.context, *difference.now, difference.path)
        for word in re.findall(r"[A-Za-z]+", line)
    }
    signs = {
        "at the blamed line": 5 - min(gaps) if gaps and min(gaps) <= 3 else 0,
        "at a line blamed with no file": 1.5 * (difference.line in clues.bare_lines and not gaps),
        "in a file that is named": (3 if whole else 1) * clues.mentions_file(difference.path),
        "a changed name is in the error": 2.5 * any(len(t) > 3 and t in said for t in now ^ healthy),
        "its key is in the error": 1.0 * any(len(t) > 4 and t in said for t in now & healthy),
        "access is denied": 3 * (difference.what == "mode" and clues.says(r"permission|forbidden|denied|\b403\b")),
        "a whole file is gone": 1.5 * (difference.what == "lost" and (whole or difference.line == 1)),
        "near what a failing check is about": 0.3 * len(around & failing),
    }
    return sum(signs.values())


async def investigate(brief: Brief, desk: Desk) -> list[Hypothesis]:
    clues = Clues.of(brief)
    failing = {word for check in brief.health.failing for word in re.findall(r"[a-z]{3,}", check.name.lower())}
    newest = await desk.call(Differences, "snapshot_diff", back=0)
    if newest is None:
        return []
    found = [_hypothesis(newest, 0, clues, failing, desk)]
    steps = sorted({min(step, newest.generations - 1) for step in (*STEPS_BACK, newest.generations)} - {0, -1})
    for age, step in enumerate(steps, 1):
        if older := await desk.call(Differences, "snapshot_diff", back=step):
            found.append(_hypothesis(older, age, clues, failing, desk))
    return [hypothesis for hypothesis in found if hypothesis]


def _hypothesis(found: Differences, age: int, clues: Clues, failing: set[str], desk: Desk) -> Hypothesis | None:
    scored = [(suspicion(difference, clues, failing), difference) for difference in found.differences]
    scored.sort(key=lambda pair: (-pair[0], pair[1].what != "relinked", pair[1].cost))
    if not scored:
        return None
    top, first = scored[0]
    when = "since an earlier healthy generation" if age else "since the service was last healthy"
    count = "One edit was" if len(scored) == 1 else f"{len(scored)} edits were"
    where = describe(first.undo).split(" ", 2 if first.what == "mode" else 1)[-1]
    return Hypothesis(
        investigator="changes",
        cause=f"{count} made {when}" + (f"; the errors point at {where}." if top >= NAMED else "."),
        confidence=round((0.85 if top >= NAMED else 0.6) - 0.04 * age, 2),
        evidence=tuple(desk.calls[-1:]),
        fix=Fix(parts=tuple(difference.undo for _, difference in scored)),
        leads=tuple(Lead(named=score >= NAMED, inert=is_inert(d), cost=d.cost, finer=d.finer) for score, d in scored),
    )
