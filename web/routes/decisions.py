"""The page's buttons. Each answers with one line, and the stream shows what follows."""

import asyncio
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, Request, Response
from pydantic import BaseModel, Field

from mayday.store import services
from mayday.store.tables import Incident
from web import actions
from web.context import FoundIncident, InRoom, Room
from web.routes import demo
from web.session import require_session
from web.templating import jinja

router = APIRouter(dependencies=[Depends(require_session)])
one_line = jinja.page("parts/answer.html")


class Fields(BaseModel):
    by: actions.Name = ""
    approval: str = Field("", max_length=100)
    remark: actions.Remark = ""


async def _signed(request: Request, fields: Annotated[Fields, Form()]) -> Fields:
    """Everybody shares one token, so a name is what its owner typed. Without one, the address is recorded."""
    address = request.client.host if request.client else "an unknown address"
    return fields.model_copy(update={"by": fields.by.strip() or f"someone at {address}"})


Signed = Annotated[Fields, Depends(_signed)]


async def _when(room: Room, incident: Incident) -> str:
    """The end of a sentence that says what Mayday does next."""
    service = await asyncio.to_thread(services.get, room.store, incident.service)
    return f" when {service.name} is resumed; until then it changes nothing" if service and service.paused else ""


@router.post("/incidents/{incident_id}/approve")
@one_line
async def approve(incident: FoundIncident, room: InRoom, form: Signed) -> dict[str, Any]:
    await actions.decide(room, incident, form.approval, True, form.by, form.remark)
    return {"text": f"Approved. Mayday applies the fix{await _when(room, incident)}."}


@router.post("/incidents/{incident_id}/reject")
@one_line
async def reject(incident: FoundIncident, room: InRoom, form: Signed) -> dict[str, Any]:
    await actions.decide(room, incident, form.approval, False, form.by, form.remark)
    return {"text": f"Rejected. Mayday looks for another fix{await _when(room, incident)}."}


@router.post("/incidents/{incident_id}/reinvestigate")
@one_line
async def reinvestigate(incident: FoundIncident, room: InRoom, form: Signed) -> dict[str, Any]:
    await actions.answer(room, incident, "reinvestigate", form.by, form.remark)
    return {"text": f"Mayday investigates again, with a new budget{await _when(room, incident)}."}


@router.post("/incidents/{incident_id}/dismiss")
@one_line
async def dismiss(incident: FoundIncident, room: InRoom, form: Signed) -> dict[str, Any]:
    await actions.answer(room, incident, "dismiss", form.by, form.remark)
    return {"text": "Mayday closes the incident."}


@router.post("/incidents/{incident_id}/take")
@one_line
async def take(incident: FoundIncident, room: InRoom, form: Signed) -> dict[str, Any]:
    await actions.take(room, incident, form.by)
    return {"text": "You have it. The page says when Mayday has stopped."}


@router.post("/incidents/{incident_id}/undo")
@one_line
async def undo(incident: FoundIncident, room: InRoom, form: Signed) -> dict[str, Any]:
    lines = await actions.undo(room, incident, form.by)
    if lines is None:
        return {"text": "The service's worker has not undone it yet. The record will say when it has."}
    return {"text": f"Mayday's answer: {'; '.join(lines)}."}


@router.post("/services/{name}/pause")
@one_line
async def pause(name: str, room: InRoom, form: Signed) -> dict[str, Any]:
    await actions.pause(room, name, form.by, None)
    return {"text": f"Mayday still watches {name}, but changes nothing."}


@router.post("/services/{name}/resume")
@one_line
async def resume(name: str, room: InRoom) -> dict[str, Any]:
    if holders := await actions.resume(room, name):
        return {"text": f"{name} stays paused until this ends: {', '.join(holders)}."}
    return {"text": f"Mayday may heal {name} again."}


@router.post("/services/{name}/investigate")
async def investigate(name: str, room: InRoom, form: Signed) -> Response:
    return Response(headers={"HX-Redirect": quote(f"/incidents/{await actions.investigate(room, name, form.by)}")})


@router.post("/demo/faults/{name}")
@one_line
def break_patient(name: str) -> dict[str, Any]:
    demo.inject(name)
    return {"text": "The fault is in place. Mayday has not been told, and must find it by its checks."}


@router.post("/demo/reset")
@one_line
def reset_patient() -> dict[str, Any]:
    demo.reset()
    return {"text": "The patient is as it was installed."}
