"""An incident's page, and what it links to."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response

from mayday.explanation import HINT_ON_RECORD
from mayday.models.chain import chains
from mayday.store import lookups, pulse, services
from web import actions
from web.context import FoundIncident, InRoom
from web.guard import POLICY, policy_framing
from web.routes.history import history
from web.routes.postmortem import postmortem
from web.session import is_https, require_session
from web.templating import jinja
from web.views.incident import picture, read_story, temporal_link, window

router = APIRouter(prefix="/incidents/{incident_id}", dependencies=[Depends(require_session)])


@router.get("")
@jinja.page("incident.html")
def incident_page(
    request: Request,
    response: Response,
    incident: FoundIncident,
    room: InRoom,
    step: Annotated[int | None, Query(ge=1)] = None,
) -> dict[str, Any]:
    story, service = read_story(room, incident.id, step), services.get(room.store, incident.service)
    drawn = picture(room, pulse.take(room.store), incident, story, stepping=step is not None)
    page = request.url.replace(scheme="https" if is_https(request, room) else "http")
    shown = window(room, service, story, str(page)) if service else None
    if shown and not shown.unframed:
        response.headers["Content-Security-Policy"] = policy_framing(shown.url) or POLICY
    return {
        "incident": incident,
        "story": story,
        "regions": drawn.regions,
        "lines": drawn.lines,
        "step": step and len(story.events),
        "window": shown,
        "hint_warning": "" if chains(room.config.current) else HINT_ON_RECORD,
        "temporal_url": temporal_link(room, incident, str(page)),
        "has_temporal_ui": bool(room.state.temporal_ui),
    }


@router.get("/approvals/{approval_id}")
@jinja.page("parts/approval.html")
def approval(incident: FoundIncident, approval_id: str, room: InRoom) -> dict[str, Any]:
    story = read_story(room, incident.id)
    if asked := story.asked(approval_id):
        return {"incident": incident, "story": story, "asked": asked, "reads_hints": bool(chains(room.config.current))}
    raise HTTPException(404, "this incident has no such approval")


@router.get("/calls/{call_id:path}")
@jinja.page("call.html")
def call(incident: FoundIncident, call_id: str, room: InRoom) -> dict[str, Any]:
    return {"incident": incident, "call": actions.call(room, incident, call_id)}


@router.get("/events/{number}")
@jinja.page("event.html")
def event(incident: FoundIncident, number: Annotated[int, Path(ge=1, lt=2**31)], room: InRoom) -> dict[str, Any]:
    if found := lookups.event(room.store, incident.id, number):
        calls = {call.id: call for call in lookups.bare_calls(room.store, incident.id)}
        return {"incident": incident, "event": found, "calls": calls}
    raise HTTPException(404, "this incident has no such event")


@router.get("/fix.patch")
def patch(incident: FoundIncident, room: InRoom) -> Response:
    return actions.patch(room, incident)


@router.get("/history.json")
async def history_file(incident: FoundIncident, room: InRoom) -> Response:
    return await history(incident, room)


@router.get("/postmortem.md")
def postmortem_file(incident: FoundIncident, room: InRoom) -> Response:
    return actions.as_file(postmortem(incident, room), f"{incident.id}.md")
