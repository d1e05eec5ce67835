"""One workflow for each service: it keeps the Watchman running, and starts and informs its incidents."""

import contextlib
from datetime import timedelta

from temporalio import workflow
from temporalio.exceptions import ActivityError, FailureError, WorkflowAlreadyStartedError

from activities import signals
from activities.incident.overseeing import PATIENT_TASK
from activities.watch import Sighting, Watch, watch
from workflows.incident.continuing import Start
from workflows.incident.workflow import IncidentWorkflow
from workflows.presets import AT_ONCE, UNBOUNDED, WORKFLOW_TASK

# The timeout is long, because each beat of each service is a write to Temporal. A worker that starts does not wait for
# the timeout to pass.
WATCH_HEARTBEAT = timedelta(seconds=20)
# The history is kept short, because a worker must replay it within one workflow task, even on a starved machine.
LONGEST_HISTORY = 150


@workflow.defn(name="service")
class ServiceWorkflow:
    def __init__(self) -> None:
        self._patrol_now = False

    @workflow.run
    async def run(self, order: Watch) -> None:
        while workflow.info().get_current_history_length() < LONGEST_HISTORY:
            sighting = await self._watch(order)
            if sighting.step == "retire":
                return
            if sighting.step == "start":
                await self._start(
                    Start(incident=sighting.told.incident, service=order.service, restart=sighting.restart)
                )
            elif sighting.step == "tell":
                with contextlib.suppress(FailureError):  # the incident's workflow has just ended
                    incident = signals.incident_workflow(sighting.told.incident)
                    await workflow.get_external_workflow_handle(incident).signal(signals.OBSERVED)
            if sighting.told.incident:
                order = Watch(service=order.service, told=sighting.told)
        workflow.continue_as_new(order)

    @workflow.signal(name=signals.PATROL_NOW)
    def patrol_now(self) -> None:
        self._patrol_now = True

    async def _watch(self, order: Watch) -> Sighting:
        self._patrol_now = False
        watching = workflow.start_activity(
            watch,
            order,
            start_to_close_timeout=UNBOUNDED,
            heartbeat_timeout=WATCH_HEARTBEAT,
            retry_policy=AT_ONCE,
            summary=f"patrol {order.service}",
        )
        await workflow.wait_condition(lambda: watching.done() or self._patrol_now)
        if not watching.done():
            watching.cancel()
        try:
            return await watching
        except ActivityError:
            if not self._patrol_now:
                await workflow.sleep(1)
            return Sighting(step="superseded")

    async def _start(self, ref: Start) -> None:
        with contextlib.suppress(WorkflowAlreadyStartedError):
            child = await workflow.start_child_workflow(
                IncidentWorkflow.run,
                ref,
                id=signals.incident_workflow(ref.incident),
                # Otherwise continue-as-new would end the incident.
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
                task_timeout=PATIENT_TASK if ref.restart.patient else WORKFLOW_TASK,
                static_summary=f"incident on {ref.service}",
            )
            # The Watchman reports an incident that was ended in Temporal. Unread, its failure would log a traceback.
            child.add_done_callback(lambda ended: ended.cancelled() or ended.exception())
