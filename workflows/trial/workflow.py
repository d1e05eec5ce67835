"""One trial: apply, check, revert, and for a final fix the control."""

import asyncio

from temporalio import workflow

from activities.trial.steps import Step, apply, check, check_once, control, revert
from mayday.rules.health import Health
from mayday.rules.value import Value
from mayday.tools.api.messages import Applied, Observed, Reverted
from workflows.presets import run


class Trial(Value):
    step: Step
    control: bool


class Tried(Value):
    applied: Applied
    observed: Observed | None = None
    reverted: Reverted = Reverted()
    control: Health | None = None

    @property
    def healed(self) -> bool:
        observed = self.observed
        in_place = self.applied.outcome == "applied" and observed is not None and observed.in_place
        return in_place and observed is not None and observed.health.healthy and not observed.health.untested


async def apply_and_check(step: Step) -> Tried:
    applied = await run(apply, step, f"apply: {step.proposal.fix.summary}")
    if applied.outcome not in ("applied", "failed"):
        return Tried(applied=applied)
    observed = await run(check if applied.outcome == "applied" else check_once, step, "check with the fix")
    return Tried(applied=applied, observed=observed)


async def take_back(step: Step) -> Reverted:
    """Also after an apply that wrote nothing: the revert is what stops a late attempt of it."""
    return await asyncio.shield(run(revert, step, f"revert: {step.proposal.fix.summary}"))


@workflow.defn(name="trial")
class TrialWorkflow:
    @workflow.run
    async def run(self, trial: Trial) -> Tried:
        try:
            tried = await apply_and_check(trial.step)
        # A `finally` would also run when a stopped worker's trial is garbage collected, even inside another workflow.
        except (Exception, asyncio.CancelledError):
            await take_back(trial.step)
            raise
        reverted = await take_back(trial.step)
        without = None
        if trial.control and tried.healed and not reverted.stuck and not reverted.moved:
            without = await run(control, trial.step, "control: check without the fix")
        return tried.model_copy(update={"reverted": reverted, "control": without})
