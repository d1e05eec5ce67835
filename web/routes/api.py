"""The JSON API for services and incidents."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from activities.signals import incident_workflow
from mayday.config.fields import Period
from mayday.store import incidents, services, views
from web.context import FoundIncident, InRoom, require_token
from workflows import answers
from workflows.client import workflow_link

router = APIRouter(prefix="/api", dependencies=[Depends(require_token)])


class Signed(BaseModel):
    by: str = Field("the API", min_length=1, max_length=80, pattern=r"^[^\x00-\x1f]+$")


class Decision(Signed):
    approval: str = Field(max_length=100)
    reason: str = Field("", max_length=2000)


class Answer(Signed):
    hint: str = Field("", max_length=2000)


class Pause(Signed):
    duration: Period | None = Field(None, alias="for")


@router.get("/services")
def list_services(room: InRoom) -> dict[str, Any]:
    return {"services": [views.service_view(service) for service in services.listed(room.store)]}


@router.post("/services/{name}/pause", status_code=202)
def pause(name: str, room: InRoom, body: Pause | None = None) -> dict[str, Any]:
    body = body or Pause.model_validate({})
    if not name.isprintable() or not services.pause(room.store, name, body.by, body.duration):
        raise HTTPException(404, "there is no such service")
    return {"paused": True}


@router.post("/services/{name}/resume", status_code=202)
async def resume(name: str, room: InRoom) -> dict[str, Any]:
    if not name.isprintable() or not await run_in_threadpool(services.resume, room.store, name):
        raise HTTPException(404, "there is no such service")
    await answers.patrol_now(room.temporal, name)
    return {"paused": False}


@router.get("/incidents")
def list_incidents(
    room: InRoom,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
    before: Annotated[str | None, Query(pattern=r"^[\w.-]*$")] = None,
    service: Annotated[str | None, Query(pattern=r"^[\w.-]*$")] = None,
) -> dict[str, Any]:
    rows = incidents.page(room.store, limit + 1, before, service)
    return {
        "incidents": views.incident_views(room.store, rows[:limit]),
        "next": rows[limit - 1].id if rows[limit:] else None,
    }


@router.get("/incidents/{incident_id}")
def show_incident(incident: FoundIncident, room: InRoom) -> dict[str, Any]:
    link = workflow_link(room.state, incident_workflow(incident.id))
    return views.incident_with_events(room.store, incident) | {"temporal_url": link}


async def _decide(incident: FoundIncident, room: InRoom, body: Decision, approve: bool) -> dict[str, Any]:
    if not await answers.decide(room.store, room.temporal, incident.id, body.approval, approve, body.by, body.reason):
        raise HTTPException(409, "that approval is not the open one: it was decided or withdrawn")
    return {"approval": body.approval}


@router.post("/incidents/{incident_id}/approve", status_code=202)
async def approve(incident: FoundIncident, room: InRoom, body: Decision) -> dict[str, Any]:
    return await _decide(incident, room, body, approve=True)


@router.post("/incidents/{incident_id}/reject", status_code=202)
async def reject(incident: FoundIncident, room: InRoom, body: Decision) -> dict[str, Any]:
    return await _decide(incident, room, body, approve=False)


async def _answer(
    incident: FoundIncident, room: InRoom, body: Answer | None, choice: Literal["reinvestigate", "dismiss"]
) -> dict[str, Any]:
    body = body or Answer.model_validate({})
    if not await answers.answer(room.store, room.temporal, incident.id, choice, body.by, body.hint):
        raise HTTPException(409, "only an incident that is inconclusive or needs attention takes this, and only once")
    return {"answer": choice}


@router.post("/incidents/{incident_id}/reinvestigate", status_code=202)
async def reinvestigate(incident: FoundIncident, room: InRoom, body: Answer | None = None) -> dict[str, Any]:
    return await _answer(incident, room, body, "reinvestigate")


@router.post("/incidents/{incident_id}/dismiss", status_code=202)
async def dismiss(incident: FoundIncident, room: InRoom, body: Answer | None = None) -> dict[str, Any]:
    return await _answer(incident, room, body, "dismiss")
