"""The Temporal worker of one host."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import PollerBehaviorSimpleMaximum, UnsandboxedWorkflowRunner, Worker

from activities.host import Host
from mayday.config import LiveConfig
from mayday.state import State
from mayday.store.connection import Store
from mayday.tools import client as tools
from worker import registry, roster
from worker.interceptor import Hosting
from workflows.client import connect

MOST_ACTIVITIES = 5000  # each service's Watchman holds one for good
log = logging.getLogger("mayday")


async def reach_temporal(state: State) -> Client:
    waited = 0
    while True:
        try:
            return await connect(state)
        except RuntimeError as error:
            if waited % 100 == 10:
                log.warning("waiting for Temporal: %s", error)
            waited += 1
            await asyncio.sleep(0.2)


@asynccontextmanager
async def working(config: LiveConfig, state: State, client: Client, store: Store) -> AsyncIterator[Host]:
    async with tools.connect(state.socket) as reach:
        host = Host(config, store, reach)
        await roster.enrol(host, state.task_queue, config.current)
        worker = Worker(
            client,
            task_queue=state.task_queue,
            workflows=registry.workflows(),
            activities=registry.activities(),
            interceptors=[Hosting(host)],
            # The sandbox imports each workflow's modules anew; replay tests hold determinism instead.
            workflow_runner=UnsandboxedWorkflowRunner(),
            max_concurrent_activities=MOST_ACTIVITIES,
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(8),
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        )
        async with worker, asyncio.TaskGroup() as group:
            chores = [group.create_task(roster.keep_watching(client, host, state.task_queue))]
            yield host
            for chore in chores:
                chore.cancel()


async def run(config: LiveConfig, state: State) -> None:
    """Until it is cancelled or killed. Either is safe at any moment."""
    store = await asyncio.to_thread(Store, state.database_url)
    async with working(config, state, await reach_temporal(state), store):
        await asyncio.Future()
