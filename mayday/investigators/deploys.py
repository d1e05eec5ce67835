"""Did a deploy break it? Proposes rolling it back whole, or finishing it where a migration is pending."""

from mayday.investigators.desk import Desk
from mayday.rules.deploys.findings import ROLLBACKS
from mayday.rules.diagnosis.diagnosis import Diagnosis, Finding
from mayday.rules.fixes.difference import Difference
from mayday.rules.fixes.fix import Draft, Fix, RunAction, part_id
from mayday.rules.investigation.hypothesis import Brief, Hypothesis, Lead
from mayday.tools.api import table

TOOLS = frozenset({"snapshot_diff"})
LEAST = 0.5  # a less certain finding is shown, and nothing is tried for it
FIRST, LATER, LAST = 0.95, 0.55, 0.3


def _curable(diagnosis: Diagnosis | None) -> list[Finding]:
    findings = diagnosis.findings if diagnosis else ()
    return [
        each
        for each in findings
        if each.certainty >= LEAST
        and (each.kind == "pending_migration" or (each.kind in ROLLBACKS and each.details.get("rollback")))
    ]


def bid(brief: Brief) -> tuple[float, str]:
    if _curable(brief.diagnosis):
        return 1.0, "a deploy came before the failure"
    return 0, "no deploy has been seen"


async def investigate(brief: Brief, desk: Desk) -> list[Hypothesis]:
    diagnosis, findings = brief.diagnosis, _curable(brief.diagnosis)
    if diagnosis is None:
        return []
    moved = [each for each in findings if each.kind in ROLLBACKS]
    found = []
    for pending in (each for each in findings if each not in moved):
        if pending == diagnosis.leading:
            found += [_staked(pending, Fix(parts=(RunAction(name=name),)), 0.97) for name in diagnosis.actions[:1]]
        if not moved and (edits := await _upgrade(pending, desk)):
            found.append(_staked(pending, Fix(parts=tuple(each.undo for each in edits)), FIRST))
    rollbacks = [{**each.details["rollback"]} for each in moved]
    # The parts of one deploy, such as two images, go back together if neither heals alone.
    together = [(moved[0], {path: old for each in rollbacks for path, old in each.items()})] if moved[1:] else []
    for at, (finding, rollback) in enumerate([*zip(moved, rollbacks, strict=True), *together]):
        if fix := await desk.draft([Draft(path=path, new=version) for path, version in rollback.items()]):
            found.append(_staked(finding, fix, round(_confidence(finding, diagnosis) - 0.01 * at, 2)))
    fresh = (each for each in found if each.fix and each.fix.id not in brief.refuted)
    return [each.model_copy(update={"evidence": tuple(desk.calls)}) for each in fresh]


def _confidence(finding: Finding, diagnosis: Diagnosis) -> float:
    if finding.details["made_here"]:
        return LAST
    return FIRST if diagnosis.layer == "deploy" else LATER if finding.details["standing"] == "fresh" else LAST


def _staked(finding: Finding, fix: Fix, confidence: float) -> Hypothesis:
    """The parts need each other in a ring, so no cut of the fix is ever tried."""
    ids = [part_id(part) for part in fix.parts]
    is_suspect = finding.details.get("standing", "fresh") == "fresh" or confidence > LATER
    return Hypothesis(
        investigator="deploys",
        cause=finding.summary,
        confidence=confidence,
        fix=fix,
        leads=tuple(Lead(needs=(ids[at - 1],)) for at in range(len(ids))) if ids[1:] else (),
        grounds="finding" if is_suspect else "change",
        layer="deploy",
        next=finding.next,
    )


async def _upgrade(pending: Finding, desk: Desk) -> list[Difference]:
    """The edits that the probe takes for the upgrade. It is empty if one of them has changed since."""
    wanted = pending.details.get("upgrade")
    read = await desk.call(table.snapshot_diff, back=pending.details["back"]) if wanted else None
    found = [each for each in read.differences if part_id(each.undo) in wanted] if read and wanted else []
    return found if len(found) == len(wanted or ()) else []
