"""The Temporal worker of one host."""

import asyncio
import itertools
import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from sqlalchemy.exc import OperationalError
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from activities.host import Host
from mayday.config import LiveConfig
from mayday.errors import UsageError
from mayday.state import State
from mayday.store.connection import Store
from mayday.tools.api import client as tools
from temporal_client.connection import connect, describe_namespace, namespace
from worker import drift, failed_start, housekeeping, lost_notices, registry, roster, triggers, watchdog
from worker.interceptor import Hosting
from worker.lifeline import Lifeline

MOST_ACTIVITIES = 5000  # each service's Watchman occupies one activity slot permanently
log = logging.getLogger("mayday")


def _refuse_if_final(error: Exception) -> None:
    """Raises for an error that waiting cannot cure, such as a wrong name or key.

    Waiting helps while Temporal starts.
    """
    status = error.status if isinstance(error, RPCError) else None
    if status == RPCStatusCode.NOT_FOUND and os.environ.get("TEMPORAL_ADDRESS"):
        create = f"temporal operator namespace create --namespace {namespace()} --retention 30d"
        raise UsageError(f"Temporal has no namespace {namespace()!r}; correct TEMPORAL_NAMESPACE, or run `{create}`")
    denied = status in (RPCStatusCode.UNAUTHENTICATED, RPCStatusCode.PERMISSION_DENIED)
    # A failed connection gives only text, and a proxy refuses with an HTTP status.
    if denied or re.search(r"code: (Unauthenticated|PermissionDenied)|status: 40[13] ", str(error)):
        raise UsageError("Temporal refuses these credentials; check TEMPORAL_API_KEY and TEMPORAL_NAMESPACE")


async def reach_temporal(state: State) -> Client:
    waited = 0
    while True:
        try:
            client = await connect(state)
            await describe_namespace(client)
            return client
        except (RuntimeError, RPCError) as error:
            _refuse_if_final(error)
            if waited % 100 == 10:
                log.warning("waiting for Temporal: %s", error)
            waited += 1
            await asyncio.sleep(0.2)


async def _enrol(store: Store, state: State, config: LiveConfig) -> None:
    for waited in itertools.count():
        try:
            await roster.enrol(store, state.task_queue, config.current)
            return
        except OperationalError as error:
            if waited % 60 == 2:
                log.warning("waiting for the store: %s", error.orig)
            await asyncio.sleep(0.5)


@asynccontextmanager
async def working(
    config: LiveConfig, state: State, client: Client, store: Store, deadlines: dict[str, float] | None = None
) -> AsyncIterator[Host]:
    # Enrol before any task group starts, which would wrap a refusal in an exception group.
    await _enrol(store, state, config)
    async with tools.connect(state.socket) as reach:
        host = Host(config, store, reach, state, deadlines={} if deadlines is None else deadlines)
        worker = Worker(
            client,
            task_queue=state.task_queue,
            workflows=registry.workflows(),
            activities=registry.activities(),
            interceptors=[Hosting(host)],
            build_id="mayday",  # by default the SDK reads and hashes the bytecode of every loaded module
            # The sandbox would import each workflow's modules anew. Replay tests check determinism instead.
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=MOST_ACTIVITIES,
            # The SDK would hold each beat back for 80% of its timeout, which leaves a busy host no slack.
            max_heartbeat_throttle_interval=timedelta(seconds=1),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(8),
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        )
        async with worker, asyncio.TaskGroup() as group:
            chores = [
                group.create_task(roster.keep_watching(client, host, state.task_queue)),
                group.create_task(triggers.keep_listening(host)),
                group.create_task(watchdog.keep_pinging(client, host, state.task_queue)),
                group.create_task(drift.keep_following(client, host, state.task_queue)),
                group.create_task(lost_notices.keep_reposting(client, state.task_queue)),
                group.create_task(housekeeping.keep_house(client, store)),
            ]
            yield host
            for chore in chores:
                chore.cancel()


async def run(config: LiveConfig, state: State) -> None:
    """Runs the worker until it is cancelled or killed. Either is safe at any moment."""
    try:
        store = await asyncio.to_thread(Store, state.database_url)
    except UsageError as error:
        await failed_start.tell_people(config.current, state, str(error))
        raise
    lifeline = Lifeline(config, state)
    calling = asyncio.create_task(lifeline.run())
    try:
        async with working(config, state, await reach_temporal(state), store, lifeline.deadlines):
            await asyncio.Future()
    finally:
        calling.cancel()
