"""The JSON API for services and incidents."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from pydantic import BaseModel, Field

from mayday.config.fields import Period
from mayday.store import services, views
from web import actions
from web.context import FoundIncident, InRoom, require_token
from web.views.incident import temporal_link
from web.views.lists import IncidentList

router = APIRouter(prefix="/api", dependencies=[Depends(require_token)])


class Signed(BaseModel):
    by: str = Field("the API", min_length=1, max_length=80, pattern=r"^[^\x00-\x1f]+$")


class Decision(Signed):
    approval: str = Field(max_length=100)
    reason: actions.Remark = ""


class Answer(Signed):
    hint: actions.Remark = ""


class Pause(Signed):
    duration: Period | None = Field(None, alias="for")


@router.get("/services")
def list_services(room: InRoom) -> dict[str, Any]:
    rows = services.listed(room.store)
    return {"services": [views.service_view(row) | {"unattended": views.unattended(room.store, row)} for row in rows]}


@router.post("/services/{name}/pause", status_code=202)
async def pause(name: str, room: InRoom, body: Pause | None = None) -> dict[str, Any]:
    body = body or Pause.model_validate({})
    await actions.pause(room, name, body.by, body.duration)
    return {"paused": True}


@router.post("/services/{name}/resume", status_code=202)
async def resume(name: str, room: InRoom) -> dict[str, Any]:
    return {"paused": bool(await actions.resume(room, name))}


@router.post("/services/{name}/investigate", status_code=202)
async def investigate(name: str, room: InRoom, body: Signed | None = None) -> dict[str, Any]:
    return {"incident": await actions.investigate(room, name, (body or Signed.model_validate({})).by)}


@router.post("/services/{name}/retire", status_code=202)
def retire(name: str, room: InRoom) -> dict[str, bool]:
    """For a machine that is gone for good, which would otherwise keep /healthz failing."""
    if not name.isprintable() or services.get(room.store, name) is None:
        raise HTTPException(404, "there is no such service")
    if not services.retire(room.store, name):
        raise HTTPException(409, "a worker still patrols it; take it out of that worker's mayday.toml")
    return {"retired": True}


@router.get("/incidents")
def list_incidents(
    room: InRoom, asked: Annotated[IncidentList, Depends()], limit: Annotated[int, Query(ge=1, le=200)] = 50
) -> dict[str, Any]:
    page = asked.page(room, limit)
    return {"incidents": views.incident_views(room.store, page.found), "next": page.next}


@router.get("/incidents/{incident_id}")
def show_incident(request: Request, incident: FoundIncident, room: InRoom) -> dict[str, Any]:
    link = temporal_link(room, incident, str(request.url))
    return views.incident_with_events(room.store, incident) | {"temporal_url": link}


async def _decide(incident: FoundIncident, room: InRoom, body: Decision, approve: bool) -> dict[str, Any]:
    await actions.decide(room, incident, body.approval, approve, body.by, body.reason)
    return {"approval": body.approval}


@router.post("/incidents/{incident_id}/approve", status_code=202)
async def approve(incident: FoundIncident, room: InRoom, body: Decision) -> dict[str, Any]:
    return await _decide(incident, room, body, approve=True)


@router.post("/incidents/{incident_id}/reject", status_code=202)
async def reject(incident: FoundIncident, room: InRoom, body: Decision) -> dict[str, Any]:
    return await _decide(incident, room, body, approve=False)


async def _answer(incident: FoundIncident, room: InRoom, body: Answer | None, choice: actions.Choice) -> dict[str, Any]:
    body = body or Answer.model_validate({})
    await actions.answer(room, incident, choice, body.by, body.hint)
    return {"answer": choice}


@router.post("/incidents/{incident_id}/reinvestigate", status_code=202)
async def reinvestigate(incident: FoundIncident, room: InRoom, body: Answer | None = None) -> dict[str, Any]:
    return await _answer(incident, room, body, "reinvestigate")


@router.post("/incidents/{incident_id}/dismiss", status_code=202)
async def dismiss(incident: FoundIncident, room: InRoom, body: Answer | None = None) -> dict[str, Any]:
    return await _answer(incident, room, body, "dismiss")


@router.post("/incidents/{incident_id}/take", status_code=202)
async def take(incident: FoundIncident, room: InRoom, body: Signed | None = None) -> dict[str, Any]:
    await actions.take(room, incident, by := (body or Signed.model_validate({})).by)
    return {"taken_by": by}


@router.post("/incidents/{incident_id}/undo")
async def undo(incident: FoundIncident, room: InRoom, response: Response, body: Signed | None = None) -> dict[str, Any]:
    undone = await actions.undo(room, incident, (body or Signed.model_validate({})).by)
    response.status_code = 202 if undone is None else 200
    return {"undone": undone}


@router.get("/incidents/{incident_id}/patch")
def patch(incident: FoundIncident, room: InRoom) -> Response:
    return actions.patch(room, incident)


@router.get("/incidents/{incident_id}/calls/{call_id:path}")
def show_call(incident: FoundIncident, call_id: str, room: InRoom) -> dict[str, Any]:
    call = actions.call(room, incident, call_id)
    return call.model_dump(exclude={"incident_id"}) | {"at": views.iso(call.at)}
