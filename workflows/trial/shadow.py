"""Trials on a copy, for as long as the copy fails as the live service does."""

from dataclasses import dataclass

from temporalio import workflow

from activities.incident.gate import Proposal
from activities.trial.shadow import Comparison, shadow_control, shadow_parts, shadow_trial
from activities.trial.steps import Step
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.health import Health
from workflows.incident.case import Case
from workflows.incident.interrupts import Moved
from workflows.presets import run, run_here
from workflows.trial.candidates import Candidate
from workflows.trial.trials import record_verdict
from workflows.trial.workflow import Tried


@dataclass
class ShadowCopy:
    case: Case
    _asked: bool = False
    _failure: Health | None = None

    async def takes(self, proposal: Proposal) -> tuple[bool, ...]:
        """For each part, whether it may be trialled on a copy."""
        if proposal.fix.changes and self.case.terms.shadow and (self._failure or not self._asked):
            parts = (await run_here(shadow_parts, proposal, "which parts can a copy take?")).parts
            if parts:
                return parts
        return (False,) * len(proposal.fix.parts)

    async def shows_failure(self) -> bool:
        if not self._asked:
            self._asked, self._failure = True, await self._control(None)
        return self._failure is not None

    async def _control(self, trial: int | None) -> Health | None:
        order = Comparison(ref=self.case.ref, live=self.case.brief.health, trial=trial)
        return await run(shadow_control, order, "does an unchanged copy fail?")

    async def run_trial(self, candidate: Candidate, final: bool) -> Attempt:
        case, proposal, began = self.case, candidate.proposal, workflow.time()
        number = case.next_trial(reloads=0)
        step = Step(proposal=proposal, op=case.new_id(f"trial-{number}"), trial=number, shadow=True)
        done = await run(shadow_trial, step, f"on a copy: {proposal.fix.summary}")
        tried = Tried(applied=done.applied.model_copy(update={"before": self._failure}), observed=done.observed)
        if final and tried.healed:
            control = await self._control(number)
            if control is None:
                raise Moved("an unchanged copy no longer shows the failure")
            tried = tried.model_copy(update={"control": control})
        case.spent.seconds += workflow.time() - began
        return await record_verdict(case, step, candidate, tried)
