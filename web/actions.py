"""What a person can ask for, the same from the page and from the API. A refusal says why."""

import asyncio
import base64
from datetime import timedelta
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import HTTPException, Response
from pydantic import Field
from temporalio.client import WorkflowFailureError
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from activities.host import Ref
from mayday.store import holds, lookups, services
from mayday.store.incident import undoing
from mayday.store.tables import Call, Incident, now
from temporal_client import answers
from web.context import Room
from workflows.undo import UndoWorkflow

UNDO_PATIENCE = 20

Name = Annotated[str, Field(max_length=80, pattern=r"^[^\x00-\x1f]*$")]
Remark = Annotated[str, Field(max_length=2000)]
Choice = Literal["reinvestigate", "dismiss"]


async def _require_service(room: Room, name: str) -> None:
    service = await asyncio.to_thread(services.get, room.store, name) if name.isprintable() else None
    if service is None or service.retired:
        raise HTTPException(404, "there is no such service")


async def pause(room: Room, name: str, by: str, seconds: float | None) -> None:
    await _require_service(room, name)
    until = holds.FOREVER if seconds is None else now() + timedelta(seconds=seconds)
    await asyncio.to_thread(holds.pause, room.store, name, by, until)


async def resume(room: Room, name: str) -> list[str]:
    """Returns the commands that still hold it paused."""
    await _require_service(room, name)
    holders = await asyncio.to_thread(holds.resume, room.store, name)
    if not holders:
        await answers.patrol_now(room.temporal, name)
    return holders


async def investigate(room: Room, name: str, by: str) -> str:
    """Returns the service's open incident, which is new if it had none."""
    await _require_service(room, name)
    if incident := await answers.investigate(room.store, room.temporal, name, by):
        return incident
    raise HTTPException(409, f"no recent patrol has found {name} failing, so there is nothing to investigate")


async def take(room: Room, incident: Incident, by: str) -> None:
    if not await answers.take_over(room.store, room.temporal, incident.id, by):
        raise HTTPException(409, "this incident is closed, so there is nothing to take over")


async def decide(room: Room, incident: Incident, approval_id: str, approve: bool, by: str, reason: str) -> None:
    if await answers.decide(room.store, room.temporal, incident.id, approval_id, approve, by, reason):
        return
    approval = await asyncio.to_thread(lookups.approval, room.store, incident.id, approval_id)
    if approval is None:
        cause = "this incident never had it"
    elif approval.decided_by:
        cause = f"{approval.decided_by} already {approval.state} it"
    else:
        cause = "it was withdrawn"
    raise HTTPException(409, f"that approval is not the open one: {cause}. This request changed nothing")


async def answer(room: Room, incident: Incident, choice: Choice, by: str, hint: str) -> None:
    if not await answers.answer(room.store, room.temporal, incident.id, choice, by, hint):
        cause = "somebody has answered already" if incident.answer else f"it is {incident.status.replace('_', ' ')}"
        raise HTTPException(409, f"only an incident that is inconclusive or needs attention takes this; {cause}")


async def undo(room: Room, incident: Incident, by: str) -> tuple[str, ...] | None:
    """What was taken back, or None if the service's worker has not done it yet."""
    service = await asyncio.to_thread(services.get, room.store, incident.service)
    kept = await asyncio.to_thread(lookups.latest_event, room.store, incident.id, "kept")
    if kept is None:
        raise HTTPException(409, "this incident kept no fix, so there is nothing to undo")
    if not kept.data.get("undoable"):
        raise HTTPException(409, "this fix cannot be undone: nothing that it did can be put back")
    if service is None or service.retired:
        raise HTTPException(409, f"no worker watches {incident.service} now; run `mayday undo {incident.id}` there")
    if not await asyncio.to_thread(undoing.request, room.store, incident.id, by):
        raise HTTPException(409, "the fix is undone already")
    starting = room.temporal.start_workflow(
        UndoWorkflow.run,
        Ref(incident=incident.id, service=incident.service),
        id=f"undo-{incident.id}",
        task_queue=service.task_queue,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        execution_timeout=undoing.EXPIRES,
    )
    try:
        handle = await asyncio.wait_for(starting, UNDO_PATIENCE / 2)
    except (RPCError, RuntimeError, TimeoutError):
        raise HTTPException(503, f"Temporal does not answer; `mayday undo {incident.id}` works without it") from None
    try:
        done = await asyncio.wait_for(handle.result(), UNDO_PATIENCE)
    except (RPCError, TimeoutError):
        return None
    except WorkflowFailureError as error:
        raise HTTPException(502, f"the undo failed ({error.cause}); run `mayday undo {incident.id}`") from None
    if done.stuck or not done.lines:
        raise HTTPException(409, done.stuck or "the fix is undone already")
    return tuple(line.removeprefix(f"{incident.id}: ") for line in done.lines)


def call(room: Room, incident: Incident, call_id: str) -> Call:
    if found := lookups.call(room.store, incident.id, call_id):
        return found
    raise HTTPException(404, "this incident made no such call")


def patch(room: Room, incident: Incident) -> Response:
    kept = lookups.latest_event(room.store, incident.id, "kept")
    if kept is None:
        raise HTTPException(404, "this incident kept no fix")
    if not kept.data.get("patch"):
        raise HTTPException(404, "this fix has no patch: it changes no text file, or its lines hold a secret")
    return as_file(Response(base64.b64decode(kept.data["patch"]), media_type="text/x-patch"), f"{incident.id}.patch")


def as_file(response: Response, name: str) -> Response:
    named = f'filename="{name}"' if name.isascii() else f"filename*=UTF-8''{quote(name)}"  # a header holds no Unicode
    response.headers["Content-Disposition"] = f"attachment; {named}"
    return response
