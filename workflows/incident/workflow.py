"""The story of an incident."""

import asyncio

from temporalio import workflow
from temporalio.exceptions import ApplicationError, FailureError, is_cancelled_exception

from activities import signals
from activities.host import Ref
from activities.incident.ending import Dismissal, dismiss
from mayday.rules import events
from mayday.rules.status import Status
from workflows.incident import learning, waiting
from workflows.incident.case import Case, Spent
from workflows.incident.continuing import Start, Wait, shorten_history
from workflows.incident.interrupts import Closed, GaveUp, Moved, Passing, Paused, Stuck, Superseded, TakenOver
from workflows.incident.rounds import explained, heal
from workflows.notice import notify
from workflows.presets import run

MOST_RESTARTS = 10


@workflow.defn(name="incident")
class IncidentWorkflow:
    @workflow.init
    def __init__(self, start: Start) -> None:
        ref, restart = Ref(incident=start.incident, service=start.service), start.restart
        self.case = start.case or Case(ref, trials=restart.trials, spent=Spent(trials=restart.trials_spent))
        self.case.nudged |= bool(restart.waits_as)  # an answer may have come while the incident had no workflow

    @workflow.run
    async def run(self, start: Start) -> str:
        if workflow.info().parent is None:  # the Watchman sees this run fail, and tells people
            raise ApplicationError("only its service's workflow may start an incident", non_retryable=True)
        ref = self.case.ref
        wait = start.wait or (Wait(start.restart.waits_as) if start.restart.waits_as else None)
        try:
            ending = await waiting.for_answer(self.case, wait) if wait else None
            while ending is None:
                shorten_history(self.case)
                ending = await self._work()
        except Closed:
            return "closed already"
        except (asyncio.CancelledError, FailureError) as error:
            if is_cancelled_exception(error):
                await run(dismiss, Dismissal(ref=ref, reason="its workflow was cancelled in Temporal"), "clean up")
            raise
        await learning.retrospect(self.case)
        await notify(self.case, ending)
        return ending

    async def _work(self) -> Status | None:
        """Returns the status in which the incident ends, or None to go on."""
        case = self.case
        try:
            if case.spent.restarts > MOST_RESTARTS:
                raise GaveUp("the service kept changing while Mayday worked on it")
            return await heal(case)
        except Passing:
            case.spent.restarts += 1
            return await waiting.for_recovery(case)
        except Moved as moved:
            case.spent.restarts += 1
            await case.note(events.Restarted(), "adjudicator", f"starting over: {moved}", "investigating")
        except Paused:
            await waiting.for_resume(case)
        except Superseded as superseded:
            return await waiting.give_way(case, superseded.health)
        except TakenOver as taken:
            reason = f"{taken} has it. Mayday has no trial in place, changes nothing, and goes on diagnosing."
            return await waiting.for_person(case, "inconclusive", reason)
        except Stuck as stuck:
            return await waiting.for_person(case, "needs_attention", str(stuck))
        except GaveUp as gave_up:
            reason = await explained(case, str(gave_up))
            await learning.from_failure(case)
            return await waiting.for_person(case, "inconclusive", reason)
        except FailureError as error:
            if is_cancelled_exception(error):
                raise
            reason = f"Mayday itself failed: {error.cause or error}"
            return await waiting.for_person(case, "inconclusive", reason, own_failure=True)
        return None

    # Anyone who can reach Temporal can send a signal, so it only says that the store is worth reading.

    @workflow.signal(name=signals.APPROVE)
    def approve(self, approval: str = "") -> None:
        self.case.nudged = True

    @workflow.signal(name=signals.REJECT)
    def reject(self, approval: str = "") -> None:
        self.case.nudged = True

    @workflow.signal(name=signals.REINVESTIGATE)
    def reinvestigate(self) -> None:
        self.case.nudged = True

    @workflow.signal(name=signals.DISMISS)
    def dismiss(self) -> None:
        self.case.nudged = True

    @workflow.signal(name=signals.OBSERVED)
    def observed(self) -> None:
        self.case.news = True
