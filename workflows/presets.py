"""Timeouts and retry policies, and the two ways to run an activity."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy

Input = TypeVar("Input")
Output = TypeVar("Output")

# Short, so that work resumes within seconds of a worker's death. On a starved machine they also fire on a live
# worker, which is safe: every activity can run twice.
HEARTBEAT = timedelta(seconds=3)
WORKFLOW_TASK = timedelta(seconds=3)

# The tool server or the store is restarting. The worker itself gives up on any other error that repeats.
PATIENTLY = RetryPolicy(initial_interval=timedelta(milliseconds=100), maximum_interval=timedelta(seconds=2))
# Any back-off would lengthen the blind spot after each restart.
AT_ONCE = RetryPolicy(initial_interval=timedelta(milliseconds=200), backoff_coefficient=1)

# mayday.toml bounds each reload, check and soak; the heartbeat tells whether the worker lives.
UNBOUNDED = timedelta(days=400)
BRIEFLY = timedelta(seconds=30)


async def run(activity: Callable[[Input], Awaitable[Output]], argument: Input, summary: str) -> Output:
    """For whatever touches a service, or may take long. `summary` shows in the Temporal UI."""
    return await workflow.execute_activity(
        activity,
        argument,
        start_to_close_timeout=UNBOUNDED,
        heartbeat_timeout=HEARTBEAT,
        retry_policy=PATIENTLY,
        summary=summary[:200],
    )


async def run_here(activity: Callable[[Input], Awaitable[Output]], argument: Input, summary: str) -> Output:
    """For a quick read or record. A local activity spares the round trip through the server."""
    return await workflow.execute_local_activity(
        activity,
        argument,
        start_to_close_timeout=BRIEFLY,
        retry_policy=PATIENTLY,
        local_retry_threshold=timedelta(seconds=1),
        summary=summary[:200],
    )
