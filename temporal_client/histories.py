"""An incident's workflow histories: from Temporal while it has them, and from the store's archive after that."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import History
from temporalio.client import Client, WorkflowHistory
from temporalio.service import RPCError, RPCStatusCode

from activities.signals import incident_workflow
from mayday.errors import UsageError
from mayday.store.connection import Store
from mayday.store.incident import archive
from mayday.store.tables import Incident

PAGE_PATIENCE = timedelta(seconds=10)
FETCH_SECONDS = 15
_ENDINGS = {
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_FAILED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_TIMED_OUT,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_CANCELED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_TERMINATED,
    EventType.EVENT_TYPE_WORKFLOW_EXECUTION_CONTINUED_AS_NEW,
}


class NoHistory(UsageError):
    """Neither Temporal nor the archive has the history."""


class TemporalAway(UsageError):
    """The history is not archived, and Temporal does not answer."""


@dataclass(frozen=True)
class Run:
    workflow_id: str
    run_id: str | None = None  # by default the latest

    @property
    def name(self) -> str:
        return f"{self.workflow_id}/{self.run_id or 'latest'}"


@dataclass(frozen=True)
class Found:
    run: Run
    history: WorkflowHistory | None  # None if Temporal dropped it before it was archived
    archived: bool = False


def has_ended(history: WorkflowHistory) -> bool:
    return history.events[-1].event_type in _ENDINGS


def offspring(history: WorkflowHistory) -> Iterator[Run]:
    for event in history.events:
        if event.HasField("child_workflow_execution_started_event_attributes"):
            child = event.child_workflow_execution_started_event_attributes.workflow_execution
            yield Run(child.workflow_id, child.run_id)
        elif next_run := event.workflow_execution_continued_as_new_event_attributes.new_execution_run_id:
            yield Run(history.workflow_id, next_run)


async def fetch(client: Client | None, run: Run) -> WorkflowHistory | None:
    if client is None:
        raise TemporalAway("that history is not archived yet, and no Temporal is known; set TEMPORAL_ADDRESS")
    try:
        handle = client.get_workflow_handle(run.workflow_id, run_id=run.run_id)
        return await asyncio.wait_for(handle.fetch_history(rpc_timeout=PAGE_PATIENCE), FETCH_SECONDS)
    except (RPCError, RuntimeError, TimeoutError) as error:
        if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND:
            return None
        raise TemporalAway("that history is not archived yet, and Temporal does not answer") from error


async def _find(store: Store, client: Client | None, incident: Incident, run: Run) -> Found:
    # Only runs that have ended are archived, so the copy is whole.
    if data := await asyncio.to_thread(archive.read, store, incident.id, run.name):
        return Found(run, WorkflowHistory(run.workflow_id, History.FromString(data).events), archived=True)
    return Found(run, None if incident.archived else await fetch(client, run))


async def _descend(root: Run, find: Callable[[Run], Awaitable[Found]], backwards: bool = False) -> AsyncIterator[Found]:
    """`backwards` starts from the latest run, and goes on to the runs that it continues."""
    waiting = [root]
    while waiting:
        found = await find(waiting.pop(0))
        yield found
        if found.history is None:
            continue
        name = found.run.workflow_id
        waiting[:0] = [run for run in offspring(found.history) if not backwards or run.workflow_id != name]
        earlier = found.history.events[0].workflow_execution_started_event_attributes.continued_execution_run_id
        waiting += [Run(name, earlier)] if backwards and earlier else []


def family(store: Store, client: Client | None, incident: Incident) -> AsyncIterator[Found]:
    """Yields the incident's own history, those of the workflows that it started, and then its earlier runs."""
    return _descend(Run(incident_workflow(incident.id)), lambda run: _find(store, client, incident, run), True)


def live_family(client: Client, workflow_id: str) -> AsyncIterator[Found]:
    """Yields any workflow's history and those of its children, from Temporal alone."""

    async def find(run: Run) -> Found:
        return Found(run, await fetch(client, run))

    return _descend(Run(workflow_id), find)


async def history_json(store: Store, client: Client, incident: Incident) -> str:
    """Plain Temporal history JSON. Raises NoHistory or TemporalAway, each with a message for a person."""
    found = await _find(store, client, incident, Run(incident_workflow(incident.id)))
    if found.history is None:
        raise NoHistory(f"neither Temporal nor the archive has a history of {incident.id}")
    return await asyncio.to_thread(found.history.to_json)


async def archive_incident(store: Store, client: Client, incident: Incident) -> None:
    """Archives each of the incident's runs that has ended.

    An open incident's children are archived too, because it may stay open longer than Temporal keeps them.
    """
    whole = incident.closed_at is not None
    async for found in family(store, client, incident):
        if found.history is None or found.archived:
            continue
        if not has_ended(found.history):
            whole = False
        elif found.run.run_id or incident.closed_at:  # an open incident's own workflow may yet be started again
            data = History(events=found.history.events).SerializeToString()
            await asyncio.to_thread(archive.keep, store, incident.id, found.run.name, data)
    if whole:
        await asyncio.to_thread(archive.finish, store, incident.id)
