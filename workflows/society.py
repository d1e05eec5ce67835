"""Seats the investigators, and lets them work side by side."""

import asyncio
from dataclasses import dataclass

from temporalio import workflow
from temporalio.exceptions import FailureError, is_cancelled_exception

from activities.auction import hold_auction
from activities.built_in import Assignment, Findings
from mayday.rules.auction import trial_order
from mayday.rules.hypothesis import Hypothesis
from workflows.case import Case
from workflows.investigation import InvestigationWorkflow
from workflows.presets import WORKFLOW_TASK, run_here


@dataclass
class Society:
    case: Case

    async def investigate(self, everyone: bool = False) -> list[Hypothesis]:
        """One round's hypotheses, in the order of trial. `everyone` says that there will be no second round."""
        case, began = self.case, workflow.time()
        auction = await run_here(hold_auction, case.brief, "auction")
        findings = await asyncio.gather(*(self._seat(bid.investigator) for bid in auction.bids if bid.seated))
        case.spent.seconds += workflow.time() - began
        return trial_order([hypothesis for found in findings for hypothesis in found.hypotheses], auction.bids)

    def has_more(self, learned: bool) -> bool:
        """Whether another round is worth it. `learned` says that this one's trials or people added evidence."""
        return learned

    async def _seat(self, name: str) -> Findings:
        case = self.case
        try:
            return await workflow.execute_child_workflow(
                InvestigationWorkflow.run,
                Assignment(investigator=name, brief=case.brief),
                id=case.child_id(f"round-{case.round}-{name}"),
                task_timeout=WORKFLOW_TASK,
                static_summary=f"{name} investigates",
            )
        except FailureError as error:
            if is_cancelled_exception(error):
                raise
            await case.note("investigator_failed", name, f"{name} could not finish: {error.cause or error}")
            return Findings()
