"""The lists of incidents, case files and rulings. A view's fields are the query of its page and of its stream."""

import time
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from fastapi import Query

from mayday.rules.diagnosis.diagnosis import Layer
from mayday.rules.parliament.ruling import WEIGHTS, reserved_after
from mayday.rules.status import Status
from mayday.store import lookups
from mayday.store.parliament import rulings
from mayday.store.pulse import Pulse
from web.context import Room
from web.live import Picture
from web.templating import regions
from web.views import banners, conflicts

PAGE = 25
REDRAW_SECONDS = 3  # a change of status is drawn at once
Key = Annotated[str, Query(pattern=r"^[\w.-]*$")]
Search = Annotated[str, Query(max_length=200)]
StatusFilter = Literal["", "open", Status]
LayerFilter = Literal["", Layer]


def cures(room: Room, incident_ids: list[str]) -> dict[str, Any]:
    """What a list needs to say which fix each incident kept, and whether that fix still stands."""
    return {kind: lookups.latest_of_each(room.store, incident_ids, kind) for kind in ("kept", "undone")}


class ListView(ABC):
    region: ClassVar[str]
    incident_id: ClassVar[None] = None

    def version(self, pulse: Pulse) -> Hashable:
        return banners.version(pulse), time.monotonic() // REDRAW_SECONDS

    def draw(self, room: Room, pulse: Pulse) -> Picture:
        drawn = regions(self.region, view=self, paused=pulse.paused, **self.read(room))
        return Picture(banners.draw(room, pulse) | drawn)

    @abstractmethod
    def read(self, room: Room) -> dict[str, Any]:
        """What the region's template shows."""


@dataclass(frozen=True)
class IncidentList(ListView):
    region = "incidents"

    q: Search = ""
    service: Key = ""
    status: StatusFilter = ""
    layer: LayerFilter = ""
    before: Key = ""

    def page(self, room: Room, limit: int) -> lookups.Incidents:
        return lookups.incidents(room.store, limit, self.before, self.service, self.status, self.layer, self.q)

    def read(self, room: Room) -> dict[str, Any]:
        page = self.page(room, PAGE)
        return {"page": page, "cures": cures(room, [incident.id for incident in page.found])}


@dataclass(frozen=True)
class CaseList(ListView):
    region = "cases"

    q: Search = ""
    before: Key = ""

    def read(self, room: Room) -> dict[str, Any]:
        page = lookups.cases(room.store, lookups.search_terms(self.q), PAGE, self.before)
        return {"page": page, "cures": cures(room, [case.incident_id for case in page.found])}


@dataclass(frozen=True)
class Ledger(ListView):
    region = "ledger"

    every: bool = False
    ruling: Key = ""
    before: Annotated[int | None, Query(ge=0, lt=2**63)] = None

    def read(self, room: Room) -> dict[str, Any]:
        if self.ruling:
            page = lookups.Rulings(list(filter(None, [rulings.get(room.store, self.ruling)])), None)
        else:
            page = lookups.rulings(room.store, PAGE, not self.every, self.before)
        reserved = {entry.number: reserved_after(entry.motion) for entry in page.found}
        return {"page": page, "graph": conflicts.graph(page.found), "weights": WEIGHTS, "reserved": reserved}
