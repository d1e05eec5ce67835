"""The overview and the lists."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query

from mayday.rules.parliament.ruling import WEIGHTS
from mayday.store import lookups, pulse
from mayday.store.incident import incidents
from mayday.store.parliament import rulings
from web.context import InRoom, Room
from web.routes import demo
from web.session import require_session
from web.templating import jinja
from web.views import banners, conflicts
from web.views.overview import Overview

PAGE = 25
Key = Annotated[str, Query(pattern=r"^[\w.-]*$")]

router = APIRouter(dependencies=[Depends(require_session)])


def _with_banners(room: Room, **context: Any) -> dict[str, Any]:
    taken = pulse.take(room.store)
    return {"regions": banners.draw(room, taken), "services": taken.services, **context}


@router.get("/")
@jinja.page("overview.html")
def overview(room: InRoom) -> dict[str, Any]:
    return {"regions": Overview().draw(room, pulse.take(room.store)).regions, "faults": demo.faults()}


@router.get("/incidents")
@jinja.page("incidents.html")
def incident_list(room: InRoom, before: Key = "", service: Key = "") -> dict[str, Any]:
    rows = incidents.page(room.store, PAGE + 1, before, service)
    older = rows[PAGE - 1].id if rows[PAGE:] else None
    return _with_banners(room, incidents=rows[:PAGE], older=older, before=before, chosen=service)


@router.get("/cases")
@jinja.page("cases.html")
def case_files(room: InRoom, q: Annotated[str, Query(max_length=200)] = "", before: Key = "") -> dict[str, Any]:
    words = q.replace("\0", " ").split()
    return _with_banners(room, cases=lookups.cases(room.store, words, PAGE, before), q=q, before=before)


@router.get("/parliament")
@jinja.page("parliament.html")
def parliament(
    room: InRoom, every: bool = False, ruling: Key = "", before: Annotated[int | None, Query(ge=0, lt=2**63)] = None
) -> dict[str, Any]:
    if ruling:
        page = lookups.Rulings(list(filter(None, [rulings.get(room.store, ruling)])), None)
    else:
        page = lookups.rulings(room.store, PAGE, not every, before)
    return _with_banners(
        room,
        entries=page.found,
        older=page.next,
        graph=conflicts.graph(page.found),
        every=every,
        ruling=ruling,
        weights=WEIGHTS,
    )
