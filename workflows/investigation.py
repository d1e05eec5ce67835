"""One investigator's work in one round."""

from temporalio import workflow

from activities.built_in import Assignment, Findings, investigate
from workflows.presets import run


@workflow.defn(name="investigation")
class InvestigationWorkflow:
    @workflow.run
    async def run(self, assignment: Assignment) -> Findings:
        return await run(investigate, assignment, f"{assignment.investigator} investigates")
