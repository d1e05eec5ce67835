"""Runs one trial on the live service, and records its verdict."""

from temporalio import workflow
from temporalio.exceptions import FailureError, TerminatedError, WorkflowAlreadyStartedError

from activities.trial.steps import Grant, Step
from mayday.rules import events
from mayday.rules.fixes.verdict import Attempt, Ruling, rule
from mayday.rules.health import compare
from mayday.rules.value import clip
from workflows.incident.case import Case
from workflows.incident.interrupts import Moved, Passing, Paused, Stuck
from workflows.parliament.turns import turn
from workflows.presets import WORKFLOW_TASK
from workflows.trial.candidates import Candidate
from workflows.trial.workflow import Trial, TrialWorkflow, Tried

MOST_LAPSES = 3


async def run_trial(case: Case, candidate: Candidate, final: bool, grant: Grant | None = None) -> Attempt:
    """A `final` trial also runs the control, if the incident has one left."""
    for _ in range(MOST_LAPSES):
        number = case.next_trial(2 * candidate.assessment.reloads)
        state = None if grant else case.brief.health.state
        op = case.new_id(f"trial-{number}")
        step = Step(proposal=candidate.proposal, op=op, trial=number, state=state, grant=grant)
        async with turn(case, candidate.assessment, step=step):
            began = workflow.time()
            tried = await _as_child(case, Trial(step=step, control=final and case.may_control))
            case.spent.seconds += workflow.time() - began
        attempt = await record_verdict(case, step, candidate, tried)
        if attempt.verdict != "void":
            return attempt
    raise Moved("its trials keep being cut short")


async def _as_child(case: Case, trial: Trial) -> Tried:
    try:
        return await workflow.execute_child_workflow(
            TrialWorkflow.run,
            trial,
            id=case.child_id(f"trial-{trial.step.trial}"),
            parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,  # so that it still reverts
            task_timeout=WORKFLOW_TASK,
            static_summary=trial.step.proposal.fix.summary[:200],
        )
    except FailureError as error:
        if isinstance(error, WorkflowAlreadyStartedError) or isinstance(error.cause, TerminatedError):
            raise Moved("a trial was terminated or reset in Temporal") from None
        raise


def _ruling(tried: Tried) -> Ruling:
    applied, assessment = tried.applied, tried.observed
    if applied.outcome == "refused":
        return Ruling(verdict="refuted", reason=f"not applied: {applied.reason}")
    if applied.outcome == "stuck":
        return Ruling(verdict="void", reason="its outcome is unknown")
    if tried.reverted.moved or applied.outcome == "moved":
        return Ruling(verdict="void", reason=applied.reason or "somebody changed the files meanwhile")
    return rule(
        applied.reason if applied.outcome == "failed" else None,
        assessment.health if assessment and assessment.in_place else None,
        tried.control,
    )


def _attempt(step: Step, tried: Tried) -> Attempt:
    applied, observed, ruling = tried.applied, tried.observed, _ruling(tried)
    better, worse = compare(applied.before, observed.health) if applied.before and observed else ([], [])
    return Attempt(
        number=step.trial or 0,
        fix=step.proposal.fix,
        verdict=ruling.verdict,
        reason=clip(ruling.reason, 600),
        failure=applied.failure if ruling.verdict == "refuted" else None,
        on_copy=step.shadow,
        better=tuple(better),
        worse=tuple(worse),
        errors=(*observed.errors, *(check.detail for check in observed.health.failing[:2])) if observed else (),
    )


async def record_verdict(case: Case, step: Step, candidate: Candidate, tried: Tried) -> Attempt:
    """Records the verdict, charges the budget, and raises whatever should end the round."""
    applied, attempt = tried.applied, _attempt(step, tried)
    case.spent.reloads += applied.reloads + tried.reverted.reloads
    case.spent.controls += tried.control is not None and not step.shadow
    case.spent.worse_trials += attempt.made_it_worse and not step.shadow
    case.symptoms.update(*(health.symptoms for health in (applied.before, tried.control) if health))
    if step.trial and applied.outcome in ("healthy", "moved", "paused"):  # nothing was tried
        case.spent.trials -= 1
    elif step.trial or not attempt.healed:
        judged = events.TrialJudged(
            trial=step.trial,
            fix=attempt.fix.summary,
            investigator=step.proposal.investigator,
            verdict=attempt.verdict,
            reason=attempt.reason,
            better=attempt.better,
            worse=attempt.worse,
            harmful=attempt.made_it_worse,
            shadow=step.shadow,
            **candidate.assessment.shown,
        )
        await case.note(judged, "adjudicator", f"{step.label}: {attempt.verdict}: {attempt.reason}")
    if step.trial:
        case.log.add_trial(candidate.result, attempt)
    else:
        case.log.add_commit(attempt)
    _interrupt_if_needed(tried, attempt)
    return attempt


def _interrupt_if_needed(tried: Tried, attempt: Attempt) -> None:
    outcome = tried.applied.outcome
    if tried.reverted.stuck or outcome == "stuck":
        raise Stuck(tried.reverted.stuck or tried.applied.reason)
    if outcome == "healthy" or attempt.verdict == "unproven":
        raise Passing
    if outcome == "paused":
        raise Paused
    if outcome == "moved" or tried.reverted.moved:
        raise Moved(attempt.reason)
