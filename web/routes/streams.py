"""The server-sent events that keep pages live."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from mayday.store import pulse
from web.context import FoundIncident, InRoom
from web.live import Hub, View
from web.session import require_session
from web.views import banners
from web.views.incident import IncidentView
from web.views.overview import Overview

router = APIRouter(prefix="/live", dependencies=[Depends(require_session)])


def _stream(request: Request, view: View, lines_seen: int = 0) -> Response:
    hub: Hub = request.app.state.hub
    unbuffered = {"X-Accel-Buffering": "no"}  # for nginx
    return StreamingResponse(hub.stream(view, lines_seen), headers=unbuffered, media_type="text/event-stream")


@router.get("/overview")
async def overview(request: Request) -> Response:
    return _stream(request, Overview())


@router.get("/banners")
async def banners_alone(request: Request) -> Response:
    return _stream(request, banners.BannersView())


@router.get("/incidents/{incident_id}")
async def incident(
    request: Request,
    incident: FoundIncident,
    after: Annotated[int, Query(ge=0)] = 0,
    last_event_id: Annotated[int, Header(ge=0)] = 0,
) -> Response:
    """The page holds the record up to event `after`, or after a reconnection up to Last-Event-ID."""
    return _stream(request, IncidentView(incident.id), min(max(after, last_event_id), incident.events))


@router.get("/siren")
def siren(room: InRoom, showing: str | None = None) -> Response:
    """For a tab in the background, which gives up its stream: a browser holds only six to one host."""
    return HTMLResponse(banners.draw(room, pulse.take(room.store), showing)["banners"])
