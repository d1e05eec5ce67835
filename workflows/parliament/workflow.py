"""One host's Parliament. It runs while incidents wait for a trial slot, and keeps its state in the store."""

import contextlib

from temporalio import workflow

from activities.parliament.advocate import ADVOCATE, Plea, argue
from activities.parliament.slots import PARLIAMENT, SIT, sit
from workflows.presets import run, run_here

# The Parliament polls, because no signal says that a dependency has recovered, that a slot's holder has died, or that
# the hour's limit allows another restart.
SHORTEST_RECESS, LONGEST_RECESS = 0.2, 2.0
LONGEST_HISTORY = 300


@workflow.defn(name=PARLIAMENT)
class ParliamentWorkflow:
    def __init__(self) -> None:
        self._called = False

    @workflow.run
    async def run(self) -> None:
        recess = SHORTEST_RECESS
        while workflow.info().get_current_history_length() < LONGEST_HISTORY:
            self._called = False
            unfinished = await run_here(sit, workflow.info().task_queue, "debate, vote and rule")
            if not unfinished and not self._called:
                return
            with contextlib.suppress(TimeoutError):
                await workflow.wait_condition(lambda: self._called, timeout=recess)
            recess = SHORTEST_RECESS if self._called else min(2 * recess, LONGEST_RECESS)
        workflow.continue_as_new()

    @workflow.signal(name=SIT)
    def call(self) -> None:
        self._called = True


@workflow.defn(name=ADVOCATE)
class AdvocateWorkflow:
    """Runs the advocate apart from the Parliament's workflow, so that a slow model holds up no ruling."""

    @workflow.run
    async def run(self, plea: Plea) -> None:
        await run(argue, plea, "argue for the incident")
