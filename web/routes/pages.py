"""The overview and the lists."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Depends

from mayday.store import pulse
from web.context import InRoom, Room
from web.routes import demo
from web.session import require_session
from web.templating import jinja
from web.views.lists import CaseList, IncidentList, LayerFilter, Ledger, ListView, StatusFilter
from web.views.overview import Overview

router = APIRouter(dependencies=[Depends(require_session)])


def _listed(room: Room, view: ListView) -> dict[str, Any]:
    taken = pulse.take(room.store)
    return {"view": view, "regions": view.draw(room, taken).regions, "services": taken.services}


@router.get("/")
@jinja.page("overview.html")
def overview(room: InRoom) -> dict[str, Any]:
    return {"regions": Overview().draw(room, pulse.take(room.store)).regions, "faults": demo.faults()}


@router.get("/incidents")
@jinja.page("incidents.html")
def incident_list(room: InRoom, view: Annotated[IncidentList, Depends()]) -> dict[str, Any]:
    return _listed(room, view) | {"statuses": get_args(StatusFilter), "layers": get_args(LayerFilter)}


@router.get("/cases")
@jinja.page("cases.html")
def case_files(room: InRoom, view: Annotated[CaseList, Depends()]) -> dict[str, Any]:
    return _listed(room, view)


@router.get("/parliament")
@jinja.page("parliament.html")
def parliament(room: InRoom, view: Annotated[Ledger, Depends()]) -> dict[str, Any]:
    return _listed(room, view)
