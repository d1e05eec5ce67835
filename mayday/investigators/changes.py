"""What differs from the healthy generations? Proposes undoing it, the part that the errors mention first."""

import itertools

from mayday.investigators.desk import Desk
from mayday.rules.diagnosis.diagnosis import BLAMES_AN_EDIT
from mayday.rules.diagnosis.suspicion import NAMED, Suspicion, is_inert
from mayday.rules.fixes.difference import MOST_DIFFERENCES
from mayday.rules.fixes.fix import Fix
from mayday.rules.investigation.hypothesis import Brief, Hypothesis
from mayday.tools.api import table
from mayday.tools.api.evidence import Differences

TOOLS = frozenset({"snapshot_diff"})
STEPS_BACK = (0, 1, 3, 7, 15)  # an older generation's differences mostly include the newer ones', so few need be tried
READ_ONE_BY_ONE = 8
MOST_PARTS = 2 * MOST_DIFFERENCES  # in all its hypotheses together, which travel as one payload


def bid(brief: Brief) -> tuple[float, str]:
    if brief.changed:
        return 0.9, f"{brief.changed} of the files and rows differ from a healthy generation"
    return 0, "nothing differs from a healthy generation"


async def investigate(brief: Brief, desk: Desk) -> list[Hypothesis]:
    findings = [each for each in (brief.diagnosis.findings if brief.diagnosis else ()) if each.kind != "named_edit"]
    blamed = {finding.subject for finding in findings if finding.kind in BLAMES_AN_EDIT}
    suspicion = Suspicion(brief.health, brief.errors, blamed)
    newest = await desk.call(table.snapshot_diff, back=0)
    if newest is None:
        return []
    last = newest.generations - 1
    read = [(0, newest, desk.calls[-1])]
    for step in sorted(step for step in {*range(READ_ONE_BY_ONE), *STEPS_BACK, last} if 0 < step <= last):
        if older := await desk.call(table.snapshot_diff, back=step):
            read.append((step, older, desk.calls[-1]))
    # Where a value has changed twice, skipping a generation would bring back an older value than need be.
    worth = [
        (found, call)
        for (step, found, call), after in itertools.zip_longest(read, read[1:])
        if step in STEPS_BACK or after is None or _restored(found) - _restored(after[1])
    ]
    staked = (_hypothesis(found, age, suspicion, call) for age, (found, call) in enumerate(worth))
    kept: list[Hypothesis] = []
    for hypothesis in filter(None, staked):
        if sum(len(each.leads) for each in [*kept, hypothesis]) <= MOST_PARTS:
            kept.append(hypothesis)
    return kept


def _restored(found: Differences) -> set[tuple[str, int, tuple[str, ...]]]:
    return {(each.path, each.line, each.healthy) for each in found.differences if not is_inert(each)}


def _hypothesis(found: Differences, age: int, suspicion: Suspicion, call: str) -> Hypothesis | None:
    scored = [(suspicion.of(difference), difference) for difference in found.differences if not difference.proved_bad]
    scored.sort(key=lambda pair: (-pair[0], pair[1].what != "relinked", pair[1].cost))
    if all(is_inert(difference) for _, difference in scored):
        return None
    top, first = scored[0]
    when = "since an earlier healthy generation" if age else "since the service was last healthy"
    count = "One edit was" if len(scored) == 1 else f"{len(scored)} edits were"
    where = first.place
    return Hypothesis(
        investigator="changes",
        cause=f"{count} made {when}" + (f"; the errors point at {where}." if top >= NAMED else "."),
        confidence=round((0.85 if top >= NAMED else 0.6) - 0.04 * min(age, 2) - 0.01 * max(age - 2, 0), 2),
        evidence=(call,),
        grounds="change",
        fix=Fix(parts=tuple(difference.undo for _, difference in scored)),
        leads=tuple(suspicion.lead(difference, score) for score, difference in scored),
    )
