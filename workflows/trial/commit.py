"""Applies a fix for good, soaks it, and rolls it back if it does not hold."""

from activities.trial.steps import Grant, Step, keep, soak
from mayday.rules import events
from workflows.incident import learning, waiting
from workflows.incident.case import Case
from workflows.incident.interrupts import Moved, Stuck
from workflows.parliament.turns import turn
from workflows.presets import run
from workflows.trial.candidates import Candidate
from workflows.trial.trials import MOST_LAPSES, record_verdict
from workflows.trial.workflow import Tried, apply_and_check, take_back


async def commit(case: Case, candidate: Candidate, grant: Grant | None = None) -> bool:
    """A fix that has had no trial has it here, because running an action or a reload is committing it."""
    proof = case.log.attempt_at(candidate.result)
    await learning.find_equals(case, candidate.fix, candidate.result)
    for _ in range(MOST_LAPSES):
        step = Step(
            proposal=candidate.proposal,
            op=case.new_id("commit"),
            trial=None if proof else case.next_trial(candidate.assessment.reloads),
            commit=True,
            state=None if grant else case.brief.health.state,
            once=f"{case.ref.incident}/{case.terms.life}/{candidate.result}",
            grant=grant,
        )
        attempt = await record_verdict(case, step, candidate, await _apply(case, step, candidate))
        if attempt.healed:
            return await _soak(case, step, candidate, controlled=proof is not None and proof.verdict == "proven")
        if attempt.verdict != "void":
            case.log.rule_out(candidate.result)
            return False
    raise Moved("its commit keeps being cut short")


async def _apply(case: Case, step: Step, candidate: Candidate) -> Tried:
    async with turn(case, candidate.assessment, step=step):
        try:
            tried = await apply_and_check(step)
        except Exception:
            await take_back(step)
            raise
        return tried if tried.healed else tried.model_copy(update={"reverted": await take_back(step)})


async def _soak(case: Case, step: Step, candidate: Candidate, controlled: bool) -> bool:
    summary, seconds = candidate.fix.summary, case.terms.soak
    text = f"committed{'' if controlled else ', uncontrolled'}: {summary}; soaking for {seconds:g} s"
    await case.note(events.Committed(fix=summary, controlled=controlled, soak=seconds), "verifier", text, "verifying")
    held = await run(soak, step, "soak")
    if held.health.healthy and held.in_place and await run(keep, step, "keep the fix"):
        return True
    await waiting.for_resume(case, before_write=True)  # a deploy may be what broke the soak
    reverted = await take_back(step)
    reason = held.health.summary if held.in_place else "the fix is no longer in place"
    await case.note(
        events.RolledBack(health=held.health), "verifier", f"the fix did not hold: {reason}", "investigating"
    )
    case.spent.reloads += reverted.reloads
    if reverted.stuck:
        raise Stuck(reverted.stuck)
    if reverted.moved or not held.in_place:
        case.log.forget_trial(candidate.result)
        raise Moved("the files changed during the soak")
    case.log.add_failed_soak(candidate.result, f"it did not hold: {reason}")
    return False
