"""Runs today's workflow code over a recorded history, and reports each step as the code takes it."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn

from temporalio import worker, workflow
from temporalio.client import WorkflowHistory
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.runtime import Runtime, TelemetryConfig

from mayday.errors import UsageError
from worker import registry


@dataclass(frozen=True)
class ReplayedStep:
    at: datetime  # the workflow's time
    kind: str  # start, activity, local, child, signal, send or end
    name: str
    text: str = ""
    arguments: Sequence[Any] = ()


Listener = Callable[[ReplayedStep], None]


@functools.cache
def _quiet_runtime() -> Runtime:
    """Returns a runtime that keeps Temporal's log quiet. A replay returns its failure, so the log would be noise."""
    return Runtime(telemetry=TelemetryConfig(logging=None))


def workflow_type(history: WorkflowHistory) -> str:
    return history.events[0].workflow_execution_started_event_attributes.workflow_type.name


async def replay(history: WorkflowHistory, listener: Listener = lambda _: None) -> Exception | None:
    """Replays a history, and returns the failure, or None if there is none.

    No activity runs. The listener is called inside the workflow's code, and may block.
    """
    known = registry.workflows_by_name()
    if workflow_type(history) not in known:
        raise UsageError(
            f"that is the history of a workflow named {workflow_type(history)[:80]!r}, which Mayday does not have; "
            f"it has: {', '.join(sorted(known))}"
        )
    replayer = worker.Replayer(
        workflows=list(known.values()),
        workflow_runner=worker.UnsandboxedWorkflowRunner(),
        data_converter=pydantic_data_converter,
        interceptors=[_Telling(listener)],
        runtime=_quiet_runtime(),
        build_id="replay",  # by default it is a hash of every loaded module
        debug_mode=True,  # or two seconds in the debugger, or behind a pager, would count as a deadlock
    )
    try:
        return (await replayer.replay_workflow(history, raise_on_replay_failure=False)).replay_failure
    except RuntimeError as error:
        raise UsageError(f"Temporal cannot read that history: {error}") from None


class _Telling(worker.Interceptor):
    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def _tell(self, kind: str, name: str, text: str | None = None, arguments: Sequence[Any] = ()) -> None:
        # When the history runs out, Temporal cancels the code, whose clean-up then takes steps that never happened.
        if not getattr(asyncio.get_running_loop(), "_deleting", False):
            self._listener(ReplayedStep(workflow.now(), kind, name, text or "", arguments))

    def workflow_interceptor_class(
        self, input: worker.WorkflowInterceptorClassInput
    ) -> type[worker.WorkflowInboundInterceptor]:
        return type("Inbound", (_Inbound,), {"tell": self._tell})


class _Inbound(worker.WorkflowInboundInterceptor):
    tell: Callable[..., None]

    def init(self, outbound: worker.WorkflowOutboundInterceptor) -> None:
        super().init(_Outbound(outbound, self.tell))

    async def execute_workflow(self, input: worker.ExecuteWorkflowInput) -> Any:
        self.tell("start", workflow.info().workflow_type, None, input.args)
        try:
            result = await super().execute_workflow(input)
        except (Exception, asyncio.CancelledError) as error:
            self.tell("end", "raised", f"{type(error).__name__}: {error}")
            raise
        self.tell("end", "returned", result if isinstance(result, str) else None, [result])
        return result

    async def handle_signal(self, input: worker.HandleSignalInput) -> None:
        self.tell("signal", input.signal, None, input.args)
        await super().handle_signal(input)


class _Outbound(worker.WorkflowOutboundInterceptor):
    def __init__(self, next: worker.WorkflowOutboundInterceptor, tell: Callable[..., None]) -> None:
        super().__init__(next)
        self._tell = tell

    def start_activity(self, input: worker.StartActivityInput) -> workflow.ActivityHandle[Any]:
        self._tell("activity", input.activity, input.summary, input.args)
        return super().start_activity(input)

    def start_local_activity(self, input: worker.StartLocalActivityInput) -> workflow.ActivityHandle[Any]:
        self._tell("local", input.activity, input.summary, input.args)
        return super().start_local_activity(input)

    async def start_child_workflow(
        self, input: worker.StartChildWorkflowInput
    ) -> workflow.ChildWorkflowHandle[Any, Any]:
        self._tell("child", input.workflow, input.static_summary, input.args)
        return await super().start_child_workflow(input)

    async def signal_external_workflow(self, input: worker.SignalExternalWorkflowInput) -> None:
        self._tell("send", input.signal, f"to {input.workflow_id}", input.args)
        await super().signal_external_workflow(input)

    def continue_as_new(self, input: worker.ContinueAsNewInput) -> NoReturn:
        self._tell("end", "continued as new", None, input.args)
        super().continue_as_new(input)
