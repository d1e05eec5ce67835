"""Timeouts and retry policies, and the two ways to run an activity."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy

Input = TypeVar("Input")
Output = TypeVar("Output")

# The timeout is short, so that work resumes within seconds of a worker's death. On a starved machine it can also expire
# on a live worker. That is safe, because every activity can run twice.
HEARTBEAT = timedelta(seconds=3)
WORKFLOW_TASK = timedelta(seconds=3)

# This outlasts a restart of the tool server or the store. The worker gives up on any other error that repeats.
PATIENTLY = RetryPolicy(initial_interval=timedelta(milliseconds=100), maximum_interval=timedelta(seconds=2))
# Each late retry of a local activity adds events to the history, so these must become rare during a long outage.
RARER = RetryPolicy(
    initial_interval=timedelta(milliseconds=100), backoff_coefficient=1.5, maximum_interval=timedelta(minutes=2)
)
# There is no back-off, because it would lengthen the time that a service goes unwatched after each restart.
AT_ONCE = RetryPolicy(initial_interval=timedelta(milliseconds=200), backoff_coefficient=1)

# mayday.toml bounds each reload, check and soak; the heartbeat tells whether the worker lives.
UNBOUNDED = timedelta(days=400)
BRIEFLY = timedelta(seconds=30)


async def run(activity: Callable[[Input], Awaitable[Output]], argument: Input, summary: str) -> Output:
    """Runs an activity that touches a service or may take long. `summary` shows in the Temporal UI."""
    return await workflow.execute_activity(
        activity,
        argument,
        start_to_close_timeout=UNBOUNDED,
        heartbeat_timeout=HEARTBEAT,
        retry_policy=PATIENTLY,
        summary=summary[:200],
    )


async def run_here(activity: Callable[[Input], Awaitable[Output]], argument: Input, summary: str) -> Output:
    """Runs a quick read or record as a local activity, which spares the round trip through the server."""
    return await workflow.execute_local_activity(
        activity,
        argument,
        start_to_close_timeout=BRIEFLY,
        retry_policy=RARER,
        local_retry_threshold=timedelta(seconds=1),
        summary=summary[:200],
    )
