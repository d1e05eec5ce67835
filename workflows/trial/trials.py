"""Running a trial for an incident, and entering what it showed."""

from temporalio import workflow
from temporalio.exceptions import FailureError, TerminatedError, WorkflowAlreadyStartedError

from activities.incident.gate import Proposal
from activities.trial.steps import Grant, Step
from mayday.rules.approval.assessment import Assessment
from mayday.rules.fixes.verdict import Attempt, Ruling, rule
from mayday.rules.health import compare
from mayday.rules.value import clip
from workflows.incident.case import Case
from workflows.incident.interrupts import Moved, Passing, Paused, Stuck
from workflows.parliament.turns import turn
from workflows.presets import WORKFLOW_TASK
from workflows.trial.workflow import Trial, TrialWorkflow, Tried

MOST_LAPSES = 3


def next_trial(case: Case, reloads: int) -> int:
    case.require_budget(reloads)
    case.trials += 1
    case.spent.trials += 1
    return case.trials


async def run_trial(
    case: Case, proposal: Proposal, assessment: Assessment, final: bool, grant: Grant | None = None
) -> Attempt:
    for _ in range(MOST_LAPSES):
        number = next_trial(case, 2 * assessment.reloads)
        state = None if grant else case.brief.health.state
        step = Step(proposal=proposal, op=case.new_id(f"trial-{number}"), trial=number, state=state, grant=grant)
        async with turn(case, assessment, step=step):
            began = workflow.time()
            tried = await _as_child(case, Trial(step=step, control=final and case.may_control))
            case.spent.seconds += workflow.time() - began
        attempt = await enter(case, step, assessment, tried)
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


async def enter(case: Case, step: Step, assessment: Assessment, tried: Tried) -> Attempt:
    """Records the verdict, charges the budget, and raises whatever should end the round."""
    applied, observed, ruling = tried.applied, tried.observed, _ruling(tried)
    case.spent.reloads += applied.reloads + tried.reverted.reloads
    case.spent.controls += tried.control is not None and not step.shadow
    case.symptoms.update(*(health.symptoms for health in (applied.before, tried.control) if health))
    better, worse = compare(applied.before, observed.health) if applied.before and observed else ([], [])
    attempt = Attempt(
        number=step.trial or 0,
        fix=step.proposal.fix,
        verdict=ruling.verdict,
        reason=clip(ruling.reason, 600),
        better=tuple(better),
        worse=tuple(worse),
        errors=(*observed.errors, *(check.detail for check in observed.health.failing[:2])) if observed else (),
    )
    if step.trial and applied.outcome in ("healthy", "moved", "paused"):  # nothing was tried
        case.spent.trials -= 1
    elif step.trial or not attempt.healed:
        data = (
            attempt.model_dump(mode="json", include={"verdict", "reason", "better", "worse"})
            | assessment.shown
            | {"shadow": step.shadow}
        )
        text = f"{step.label}: {ruling.verdict}: {attempt.reason}"
        who = step.proposal.investigator
        await case.note(
            "verdict", "adjudicator", text, None, trial=step.trial, fix=attempt.fix.summary, investigator=who, **data
        )
    if ruling.verdict != "void":
        case.attempts.append(attempt)
    if ruling.verdict not in ("void", "unproven"):
        case.tried[assessment.result] = attempt
    if tried.reverted.stuck or applied.outcome == "stuck":
        raise Stuck(tried.reverted.stuck or applied.reason)
    if applied.outcome == "healthy" or ruling.verdict == "unproven":
        raise Passing
    if applied.outcome == "paused":
        raise Paused
    if applied.outcome == "moved" or tried.reverted.moved:
        raise Moved(ruling.reason)
    return attempt
