"""What an incident teaches: its stakes settled, and a retrospective."""

from temporalio import workflow
from temporalio.exceptions import FailureError, is_cancelled_exception

from activities.incident.gate import Proposal
from activities.incident.learn import Lesson, Likeness, learn, same_fixes
from activities.incident.retrospective import write_retrospective
from mayday.rules.diagnosis.categories import error_signature
from mayday.rules.fixes.fix import Fix
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.store.incident.learning import Stake
from workflows.incident.case import Case
from workflows.presets import run_here

QUOTED_FAILURES = 8
COMPARED_FIXES = 20


def _holds(hypothesis: Hypothesis, fix: Fix) -> bool:
    if hypothesis.fix is None or not fix.parts:
        return hypothesis.fix == fix
    finer = Fix(parts=tuple(part for lead in hypothesis.leads for part in lead.finer))
    # An edit that heals only with a restart after it was still the cure.
    edits = Fix(parts=tuple(fix.changes)) if fix.changes and not fix.remedies else fix
    return edits.part_ids <= hypothesis.fix.part_ids | finer.part_ids


async def find_equals(case: Case, fix: Fix, result: str) -> None:
    """Notes who staked this same fix in other words. Call it before the commit, while those fixes still apply."""
    others = {each.fix.id: each.fix for each in case.staked if each.fix and each.fix.changes and not _holds(each, fix)}
    if fix.changes and others and workflow.patched("equal-fixes"):
        asked = Likeness(ref=case.ref, result=result, fixes=tuple(others.values())[-COMPARED_FIXES:])
        case.equals[fix.id] = await run_here(same_fixes, asked, "who else staked this fix?")


def _stakes(case: Case, cure: Fix | None) -> tuple[Stake, ...]:
    """One for each investigator: its boldest hypothesis that was right, or else its boldest that a trial refuted."""
    refuted = {attempt.fix.id for attempt in case.log.attempts if attempt.verdict == "refuted"}
    equals = case.equals.get(cure.id, []) if cure else []
    best: dict[str, tuple[bool, float]] = {}
    for hypothesis in case.staked:
        is_equal = hypothesis.fix is not None and hypothesis.fix.id in equals
        right = cure is not None and (is_equal or _holds(hypothesis, cure)) and not hypothesis.loses_its_cause_in(cure)
        if right or (hypothesis.fix and hypothesis.fix.id in refuted):
            name = hypothesis.investigator
            best[name] = max(best.get(name, (False, 0)), (right, hypothesis.confidence))
    case.staked = []
    return tuple(Stake(investigator=name, stake=stake, right=right) for name, (right, stake) in best.items())


async def from_cure(case: Case, cure: Proposal) -> None:
    first = case.briefs[0]
    failed = dict.fromkeys(attempt.fix.summary for attempt in case.log.attempts if attempt.verdict == "refuted")
    lesson = Lesson(
        ref=case.ref,
        stakes=_stakes(case, cure.fix),
        cure=cure,
        signature=first.health.signature,
        error_signature=error_signature(first.errors),
        failed=tuple(failed)[:QUOTED_FAILURES],
    )
    await run_here(learn, lesson, "learn")


async def from_failure(case: Case) -> None:
    await run_here(learn, Lesson(ref=case.ref, stakes=_stakes(case, None)), "learn")


async def retrospect(case: Case) -> None:
    """After the incident has closed: how late it was noticed, and the check that would have caught it sooner."""
    try:
        await run_here(write_retrospective, case.ref, "look back")
    except FailureError as error:
        if is_cancelled_exception(error):
            raise
        workflow.logger.warning("no retrospective: %s", error.cause or error)  # people must still hear of the end
