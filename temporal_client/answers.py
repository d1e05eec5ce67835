"""Passes a person's answer to a workflow: first into the store, then as a signal.

If the signal is lost, the Watchman finds the row and sends the signal again.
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
    """Records a decision on an approval, and signals the workflow. Returns False if that approval is not open."""
    if decided := await asyncio.to_thread(approvals.decide, store, incident, approval, approve, by, reason):
        await _signal(
            client, signals.incident_workflow(incident), signals.APPROVE if approve else signals.REJECT, approval
        )
    return decided


async def answer(store: Store, client: Client, incident: str, choice: str, by: str, hint: str = "") -> bool:
    """Passes on `choice`, which is reinvestigate or dismiss.

    Returns False unless the incident waits for that answer.
    """
    if answered := await asyncio.to_thread(incidents.answer, store, incident, choice, by, hint):
        await _signal(client, signals.incident_workflow(incident), choice)
    return answered


async def take_over(store: Store, client: Client, incident: str, by: str) -> bool:
    """Gives an open incident to a person. Returns False if it is closed."""
    if taken := await asyncio.to_thread(incidents.take_over, store, incident, by):
        await _signal(client, signals.incident_workflow(incident), signals.OBSERVED)
    return taken


async def investigate(store: Store, client: Client, service: str, by: str) -> str | None:
    """Returns the service's open incident, which is new if it had none. Returns None if the service is not failing."""
    if incident := await asyncio.to_thread(incidents.open_on_request, store, service, by):
        await patrol_now(client, service)
    return incident


async def patrol_now(client: Client, service: str) -> None:
    await _signal(client, signals.service_workflow(service), signals.PATROL_NOW)
