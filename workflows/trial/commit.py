"""The Verifier: applies a fix for good, soaks it, and rolls it back if it does not hold."""

from activities.incident.gate import Proposal
from activities.trial.steps import Grant, Step, keep, soak
from mayday.rules.approval.assessment import Assessment
from workflows.incident import waiting
from workflows.incident.case import Case
from workflows.incident.interrupts import Moved, Stuck
from workflows.parliament.turns import turn
from workflows.presets import run
from workflows.trial.trials import MOST_LAPSES, enter, next_trial
from workflows.trial.workflow import Tried, apply_and_check, take_back


async def commit(case: Case, proposal: Proposal, assessment: Assessment, grant: Grant | None = None) -> bool:
    """A fix that has had no trial has it here: for an action or a reload, running it is committing it."""
    proof = case.tried.get(assessment.result)
    for _ in range(MOST_LAPSES):
        step = Step(
            proposal=proposal,
            op=case.new_id("commit"),
            trial=None if proof else next_trial(case, assessment.reloads),
            commit=True,
            state=None if grant else case.brief.health.state,
            once=f"{case.ref.incident}/{case.terms.life}/{assessment.result}",
            grant=grant,
        )
        tried = await _applied(case, step, assessment)
        attempt = await enter(case, step, assessment, tried)
        if proof:
            # It stays "healed", or a search would take a larger fix that holds it for the smallest cure.
            case.tried[assessment.result] = proof
        if attempt.healed:
            if proof:
                case.attempts.pop()
            return await _soaked(case, step, assessment, controlled=proof is not None and proof.verdict == "proven")
        if attempt.verdict != "void":
            case.ruled_out.add(assessment.result)
            return False
    raise Moved("its commit keeps being cut short")


async def _applied(case: Case, step: Step, assessment: Assessment) -> Tried:
    async with turn(case, assessment, step=step):
        try:
            tried = await apply_and_check(step)
        except Exception:
            await take_back(step)
            raise
        return tried if tried.healed else tried.model_copy(update={"reverted": await take_back(step)})


async def _soaked(case: Case, step: Step, assessment: Assessment, controlled: bool) -> bool:
    fix = step.proposal.fix
    text = f"committed{'' if controlled else ', uncontrolled'}: {fix.summary}; soaking for {case.terms.soak:g} s"
    await case.note(
        "committed", "verifier", text, "verifying", fix=fix.summary, controlled=controlled, soak=case.terms.soak
    )
    held = await run(soak, step, "soak")
    if held.health.healthy and held.in_place and await run(keep, step, "keep the fix"):
        return True
    await waiting.for_resume(case)  # a deploy may be what broke the soak, and Mayday writes nothing while paused
    reverted = await take_back(step)
    reason = held.health.summary if held.in_place else "the fix is no longer in place"
    await case.note("rolled_back", "verifier", f"the fix did not hold: {reason}", "investigating", health=held.health)
    case.spent.reloads += reverted.reloads
    if reverted.stuck:
        raise Stuck(reverted.stuck)
    if reverted.moved or not held.in_place:
        case.tried.pop(assessment.result, None)
        raise Moved("the files changed during the soak")
    failed = case.tried[assessment.result].model_copy(
        update={"verdict": "refuted", "reason": f"it did not hold: {reason}"}
    )
    case.attempts.append(failed)
    case.rolled_back.add(assessment.result)
    case.ruled_out.add(assessment.result)
    return False
