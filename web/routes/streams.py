"""The server-sent events that keep pages live."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.responses import HTMLResponse, StreamingResponse

from mayday.store import pulse
from web.context import FoundIncident, InRoom
from web.live import Hub, View
from web.session import InSession, require_session
from web.views import banners
from web.views.incident import IncidentView
from web.views.lists import CaseList, IncidentList, Ledger
from web.views.overview import Overview

router = APIRouter(prefix="/live", dependencies=[Depends(require_session)])


class _Streams:
    def __init__(self, request: Request, session: InSession) -> None:
        self._hub: Hub = request.app.state.hub
        self._session = session

    def of(self, view: View, lines_seen: int = 0) -> Response:
        unbuffered = {"X-Accel-Buffering": "no"}  # for nginx
        events = self._hub.stream(view, lines_seen, self._session)
        return StreamingResponse(events, headers=unbuffered, media_type="text/event-stream")


Streams = Annotated[_Streams, Depends()]


@router.get("/overview")
async def overview(streams: Streams) -> Response:
    return streams.of(Overview())


@router.get("/banners")
async def banners_alone(streams: Streams) -> Response:
    return streams.of(banners.BannersView())


@router.get("/incidents")
async def incident_list(streams: Streams, view: Annotated[IncidentList, Depends()]) -> Response:
    return streams.of(view)


@router.get("/cases")
async def case_files(streams: Streams, view: Annotated[CaseList, Depends()]) -> Response:
    return streams.of(view)


@router.get("/parliament")
async def parliament(streams: Streams, view: Annotated[Ledger, Depends()]) -> Response:
    return streams.of(view)


@router.get("/incidents/{incident_id}")
async def incident(
    streams: Streams,
    incident: FoundIncident,
    after: Annotated[int, Query(ge=0)] = 0,
    last_event_id: Annotated[int, Header(ge=0)] = 0,
) -> Response:
    """The page holds the record up to event `after`, or after a reconnection up to Last-Event-ID."""
    return streams.of(IncidentView(incident.id), min(max(after, last_event_id), incident.events))


@router.get("/siren")
def siren(room: InRoom, showing: str | None = None) -> Response:
    """For a tab in the background, which gives up its stream: a browser holds only six to one host."""
    return HTMLResponse(banners.draw(room, pulse.take(room.store), showing)["banners"])
