"""Keeps one service workflow running for each service of mayday.toml."""

import asyncio
import logging
import time
from typing import Any

from sqlalchemy.exc import SQLAlchemyError
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from activities import signals
from activities.host import Host
from activities.watch import Watch
from mayday.config import Config, Service
from mayday.errors import UsageError
from mayday.store import services
from mayday.store.connection import Store
from temporal_client.connection import namespace
from workflows.presets import WORKFLOW_TASK
from workflows.service import ServiceWorkflow

POLL_SECONDS = 0.5
REVIVE_SECONDS = 5
log = logging.getLogger("mayday")


def about(service: Service) -> dict[str, Any]:
    """Describes a service for the pages.

    It omits commands and an address's query or password, which can hold secrets.
    """
    pages = [check.url for check in service.check if check.url and not {"@", "?"} & set(check.url)]
    return {
        "interval": service.interval,
        "url": pages[0] if pages else None,
        "checks": [{"name": check.name, "advisory": check.advisory, "ping": check.ping} for check in service.check],
        "policy": {**service.policy.model_dump(mode="json"), **service.policy.levels},
        "contract": service.contract.model_dump(mode="json"),
        "depends_on": list(service.depends_on),
        "impact": service.impact,
    }


async def enrol(store: Store, task_queue: str, config: Config) -> None:
    abouts = {each.name: about(each) for each in config.service}
    await asyncio.to_thread(services.register, store, task_queue, abouts, namespace())


async def keep_watching(client: Client, host: Host, task_queue: str) -> None:
    known: Config | None = None
    revived = time.monotonic()
    while True:
        config = host.config.current
        try:
            if config is not known:
                await enrol(host.store, task_queue, config)
                for service in config.service:
                    if known is None or known.service_named(service.name) != service:
                        await _watch(client, task_queue, service.name)
                known = config
            elif time.monotonic() > revived + REVIVE_SECONDS:
                # Somebody may have ended a service's workflow, or the worker that ran its Watchman may be gone.
                for row in await asyncio.to_thread(services.listed, host.store):
                    if row.task_queue == task_queue and row.late:
                        await _watch(client, task_queue, row.name)
                revived = time.monotonic()
        except (RPCError, SQLAlchemyError, UsageError) as error:
            log.warning("cannot start the Watchman yet: %s", getattr(error, "orig", error))
            await asyncio.sleep(1)
        await asyncio.sleep(POLL_SECONDS)


async def _watch(client: Client, task_queue: str, name: str) -> None:
    """Starts the service's workflow, or has a running one patrol at once. It takes over one on another task queue."""

    async def start(policy: WorkflowIDConflictPolicy, signal: str | None) -> str:
        handle = await client.start_workflow(
            ServiceWorkflow.run,
            Watch(service=name),
            id=signals.service_workflow(name),
            task_queue=task_queue,
            task_timeout=WORKFLOW_TASK,
            id_conflict_policy=policy,
            start_signal=signal,
            static_summary=f"watch {name}",
        )
        return (await handle.describe()).task_queue

    if await start(WorkflowIDConflictPolicy.USE_EXISTING, signals.PATROL_NOW) != task_queue:
        await start(WorkflowIDConflictPolicy.TERMINATE_EXISTING, None)
