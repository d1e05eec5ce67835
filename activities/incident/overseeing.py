"""The Watchman's eye on an open incident: its workflow runs, hears what people answered, and makes progress."""

import contextlib
import time
from dataclasses import dataclass
from datetime import timedelta

from temporalio import activity
from temporalio.client import WorkflowExecutionDescription, WorkflowExecutionStatus, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from activities import signals
from activities.host import Ref, announce, host, stored, tool
from activities.incident.ending import Dismissal, close
from activities.incident.notice import post_once
from mayday.rules import events
from mayday.rules.status import ANSWERABLE, Status
from mayday.rules.value import Value
from mayday.store.incident import approvals, incidents, troubles
from mayday.store.tables import Incident, now
from mayday.tools.api import table
from mayday.tools.api.client import ToolRefused, ToolsUnreachable

DIAGNOSIS_PATIENCE = 15  # seconds, on top of a few rounds of checks; then people hear of an incident without one
FAILED_TASKS = 3  # so many workflow tasks in a row, under one living worker, make a workflow stalled
PATIENT_TASK = timedelta(seconds=60)
STEP_SLACK = 600  # seconds, on top of the longest wait that mayday.toml allows
_WAITS_FOR_OTHERS = ("paused", "parliament", "argument")
_ENDED = {
    WorkflowExecutionStatus.TERMINATED: "its workflow was terminated in Temporal",
    WorkflowExecutionStatus.CANCELED: "its workflow was cancelled in Temporal",
    WorkflowExecutionStatus.FAILED: "its workflow failed; the workflow's page in Temporal says why",
}


class Restart(Value):
    """What a new workflow of an incident takes from the record."""

    waits_as: Status | None = None  # the status in which it waits for a person
    patient: bool = False  # its workflow tasks get PATIENT_TASK
    trials: int = 0
    trials_spent: int = 0


@dataclass
class Overseer:
    ref: Ref

    async def look(self) -> Restart | None:
        """Returns how to start the incident's workflow, if it has none."""
        handle = activity.client().get_workflow_handle(signals.incident_workflow(self.ref.incident))
        with contextlib.suppress(RPCError, ToolsUnreachable):
            found = await _described(handle)
            incident = await stored(incidents.get, self.ref.incident)
            if incident is None or incident.closed_at:
                return None
            await self._tell_people(incident)
            if found is None or found.status != WorkflowExecutionStatus.RUNNING:
                return await self._after_ending(incident, found)
            if self._is_stalled(found):
                return await self._after_stall(incident, found, handle)
            await self._pass_on_answers(incident, handle, found.raw_description.HasField("pending_workflow_task"))
            await self._check_progress(incident)
        return None

    async def _tell_people(self, incident: Incident) -> None:
        undiagnosed = incident.diagnosis is None and not incident.category
        patience = timedelta(seconds=DIAGNOSIS_PATIENCE + 2 * host().service(self.ref.service).longest_check)
        if undiagnosed and (incident.trouble or now() > incident.opened_at + patience):
            await post_once(self.ref, "opened", f"{incident.id}/opened")
        if incident.taken_by:
            await post_once(self.ref, "taken_over", f"{incident.id}/taken/{incident.life}/{incident.taken_by}")
        if incident.trouble:
            await post_once(self.ref, "trouble", f"{incident.id}/trouble/{incident.life}/{incident.trouble}")

    async def _after_ending(self, incident: Incident, found: WorkflowExecutionDescription | None) -> Restart | None:
        """Anyone who can reach Temporal can end a workflow. That stops Mayday's work, but it dismisses nothing."""
        if found is None or found.status not in _ENDED:
            return await self._restart(None)
        if await stored(troubles.is_recorded, incident.id, f"stalled/{found.run_id}"):
            return (await self._restart(_waiting(incident))).model_copy(update={"patient": True})
        if await self._dismissed(incident):
            return None
        with contextlib.suppress(ToolRefused):  # then the trial's lease reverts it
            await tool(table.revert_unattended, self.ref.service, issued=time.time())
        reason = f"Mayday has stopped working on this, because {_ENDED[found.status]}."
        status = _waiting(incident) or "inconclusive"
        text = incident.reason if status == "needs_attention" else reason
        note = events.Inconclusive(reason=reason, own_failure=True).note("watchman", text, status)
        if await stored(incidents.record, incident.id, f"ended/{found.run_id}", note):
            announce(incident.id, reason)
        return await self._restart(status)

    def _is_stalled(self, found: WorkflowExecutionDescription) -> bool:
        attempt = found.raw_description.pending_workflow_task.attempt
        first = min(attempt, host().failing_tasks.pop(self.ref.incident, attempt))
        if first:
            host().failing_tasks[self.ref.incident] = first
        return attempt >= max(first, 1) + FAILED_TASKS

    async def _after_stall(
        self, incident: Incident, found: WorkflowExecutionDescription, handle: WorkflowHandle[object, object]
    ) -> Restart | None:
        """Its history does not replay, or not within a task's time. A new workflow has neither problem."""
        if found.raw_description.execution_config.default_workflow_task_timeout.ToTimedelta() >= PATIENT_TASK:
            trouble = "Mayday cannot work on this: its workflow keeps failing, and the worker's output says why."
            await stored(troubles.mark, incident.id, trouble)
            if await self._dismissed(incident):
                await handle.terminate(reason="a person dismissed the incident")
            return None
        waits = _waiting(incident)
        text = "its workflow is stalled, so a new one takes its place"
        note = events.Restarted().note("watchman", text, None if waits else "investigating")
        if await stored(incidents.record, incident.id, f"stalled/{found.run_id}", note):
            announce(incident.id, text)
        await handle.terminate(reason=text)
        return await self.look()

    async def _restart(self, waits_as: Status | None) -> Restart:
        trials, spent = await stored(troubles.trials_so_far, self.ref.incident)
        return Restart(waits_as=waits_as, trials=trials, trials_spent=spent)

    async def _dismissed(self, incident: Incident) -> bool:
        """Carries out a dismissal that no workflow can hear."""
        if incident.answer == "dismiss":
            await close(Dismissal(ref=self.ref, reason="a person closed it", answered=True))
            await post_once(self.ref, "dismissed", f"{incident.id}/dismissed")
        return incident.answer == "dismiss"

    async def _pass_on_answers(self, incident: Incident, handle: WorkflowHandle[object, object], is_busy: bool) -> None:
        """Their signals may have been lost."""
        if incident.answer == "dismiss" and incident.status not in ANSWERABLE:  # it was dismissed for its trouble
            await self._dismissed(incident)
            await handle.cancel()
        elif incident.answer:
            if not is_busy:  # a signal resets the count of a task's attempts, and so would hide a stall
                await handle.signal(incident.answer)
        elif decided := await stored(approvals.unheard, incident.id):
            await handle.signal(signals.APPROVE if decided.state == "approved" else signals.REJECT, decided.id)
            await stored(approvals.hear, decided.id)

    async def _check_progress(self, incident: Incident) -> None:
        if incident.status not in ("investigating", "verifying"):
            return
        service = host().service(self.ref.service)
        waits = [service.contract.time, service.grace, service.settle, service.policy.soak]
        waits += [check.max_age or 0 for check in service.check if check.log or check.error_rate]
        waits += [action.timeout for action in service.action]
        kind, at = await stored(troubles.last_step, incident.id)
        is_waiting = kind in _WAITS_FOR_OTHERS or incident.closing_at is not None
        patience = max(waits) + STEP_SLACK
        is_idle = not is_waiting and time.time() > at + patience
        if is_idle and not incident.trouble and time.time() > host().started_at + patience:
            minutes = (time.time() - at) / 60
            await stored(troubles.mark, incident.id, f"Mayday has made no progress on this for {minutes:.0f} min.")
        elif incident.trouble and not is_idle and incident.id not in host().failing_tasks:
            await stored(troubles.mark, incident.id, None)


def _waiting(incident: Incident) -> Status | None:
    """The status in which the incident waits for a person, if it does."""
    if incident.status not in ANSWERABLE:
        return None
    return "needs_attention" if incident.status == "needs_attention" else "inconclusive"


async def _described(handle: WorkflowHandle[object, object]) -> WorkflowExecutionDescription | None:
    try:
        return await handle.describe()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None
