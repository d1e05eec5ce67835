"""How a person's word reaches a workflow: first into the store, then as a signal.

If the signal is lost, the Watchman finds the row and sends it again.
"""

import asyncio
import contextlib
from datetime import timedelta

from temporalio.client import Client
from temporalio.service import RPCError

from activities import signals
from mayday.store.connection import Store
from mayday.store.incident import approvals, incidents

SIGNAL_SECONDS = 3


async def _signal(client: Client, workflow_id: str, name: str, *arguments: str) -> None:
    with contextlib.suppress(RPCError, RuntimeError, TimeoutError):
        handle = client.get_workflow_handle(workflow_id)
        sending = handle.signal(name, args=arguments, rpc_timeout=timedelta(seconds=SIGNAL_SECONDS))
        await asyncio.wait_for(sending, SIGNAL_SECONDS)


async def decide(
    store: Store, client: Client, incident: str, approval: str, approve: bool, by: str, reason: str = ""
) -> bool:
    """False unless that approval is the open one."""
    if decided := await asyncio.to_thread(approvals.decide, store, incident, approval, approve, by, reason):
        await _signal(
            client, signals.incident_workflow(incident), signals.APPROVE if approve else signals.REJECT, approval
        )
    return decided


async def answer(store: Store, client: Client, incident: str, choice: str, by: str, hint: str = "") -> bool:
    """`choice` is reinvestigate or dismiss. False unless the incident waits for one of them."""
    if answered := await asyncio.to_thread(incidents.answer, store, incident, choice, by, hint):
        await _signal(client, signals.incident_workflow(incident), choice)
    return answered


async def patrol_now(client: Client, service: str) -> None:
    await _signal(client, signals.service_workflow(service), signals.PATROL_NOW)
