"""Follows each open drift of this host's services: starts its delivery, and ends it when a deploy carries the fix."""

import asyncio
import contextlib
import logging

from temporalio.client import Client
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from activities.host import Host, Ref, announce
from mayday.store.incident import drifts
from mayday.store.tables import Service
from mayday.tools.api import table
from mayday.tools.api.client import ToolsUnreachable
from workflows.delivery.workflow import DELIVERY
from workflows.presets import WORKFLOW_TASK

POLL_SECONDS = 1
log = logging.getLogger("mayday")


async def keep_following(client: Client, host: Host, task_queue: str) -> None:
    started: set[str] = set()
    reviewed: dict[str, object] = {}  # service -> what it was like at its last review
    while True:
        await asyncio.sleep(POLL_SECONDS)
        try:
            for service in await asyncio.to_thread(drifts.drifting, host.store, task_queue):
                for drift in drifts.open_on(service):
                    if drift.step != "done" and drift.incident not in started:
                        await _start(client, task_queue, Ref(incident=drift.incident, service=service.name))
                        started.add(drift.incident)
                if reviewed.get(service.name) != (mark := _mark(service)):
                    await _review(host, service)
                    reviewed[service.name] = mark
        except (RPCError, ToolsUnreachable):
            pass
        except Exception as error:  # a chore must never stop the Watchman
            log.warning("cannot follow a drift yet: %s", getattr(error, "orig", None) or repr(error))
            await asyncio.sleep(10)


def _mark(service: Service) -> object:
    """A review runs git, so it waits for the service to change, and otherwise runs once a minute."""
    is_recorded = service.last_healthy_snapshot == service.patrolled_at
    minute = service.patrolled_at and service.patrolled_at.minute
    return service.health.get("state"), service.state, is_recorded, service.last_closed_at, minute


async def _start(client: Client, task_queue: str, ref: Ref) -> None:
    with contextlib.suppress(WorkflowAlreadyStartedError):
        await client.start_workflow(
            DELIVERY,
            ref,
            id=f"{DELIVERY}-{ref.incident}",
            task_queue=task_queue,
            task_timeout=WORKFLOW_TASK,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            static_summary=f"take the fix of {ref.incident} to the repository",
        )


async def _review(host: Host, service: Service) -> None:
    open_drifts = drifts.open_on(service)
    states = (await host.tools.call(table.drift_states, service.name, drifts=open_drifts)).states
    for drift, state in zip(open_drifts, states, strict=True):
        if state == drift.state:
            continue
        if text := await asyncio.to_thread(drifts.move, host.store, service.name, drift.incident, state):
            announce(drift.incident, text)
