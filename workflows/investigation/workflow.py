"""One investigator's work in one round."""

from temporalio import workflow

from activities.investigation.built_in import Assignment, Findings, investigate
from activities.models.model_calls import ModelCall, run_model_call
from activities.models.phases import PhaseTask, open_phase
from activities.models.speaking import ModelTurn, ask_model
from mayday.models.transcript import Outcome
from workflows.presets import run


@workflow.defn(name="investigation")
class InvestigationWorkflow:
    @workflow.run
    async def run(self, assignment: Assignment) -> Findings:
        return await run(investigate, assignment, f"{assignment.investigator} investigates")


@workflow.defn(name="deliberation")
class DeliberationWorkflow:
    """A model investigates, attacks or defends. Each model call and each tool call is one activity."""

    @workflow.run
    async def run(self, task: PhaseTask) -> Outcome:
        seat, warned = task.seat, False
        turns = (await run(open_phase, task, f"{seat.investigator} is briefed")).turns
        # Allow one more turn, to mend a fix that was refused.
        most = turns + (turns > 0 and seat.phase == "investigate")
        for number in range(1, most + 1):
            said = await run(
                ask_model, ModelTurn(seat=seat, number=number, last=number >= turns), f"model call {number}"
            )
            understood = False
            for index in range(said.calls):
                model_call = ModelCall(seat=seat, turn=number, index=index, final=number == most)
                made = await run(run_model_call, model_call, f"tool call {number}.{index + 1}")
                if made.outcome is not None:
                    return made.outcome
                understood |= not made.faulty
            if not said.answered or (warned and not understood):  # the model is told what was wrong only once
                break
            warned = not understood
        return Outcome()
