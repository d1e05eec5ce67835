"""The overview."""

import time
from collections.abc import Hashable
from dataclasses import dataclass
from itertools import groupby
from statistics import mean

from mayday.models.chain import describe
from mayday.store import lookups, views
from mayday.store.incident import incidents
from mayday.store.pulse import Pulse
from mayday.store.services import SAMPLE_MINUTES
from mayday.store.tables import Incident
from web.context import Room
from web.live import Picture
from web.templating import regions
from web.views import banners
from web.views.lists import cures

REDRAW_SECONDS = 5  # for latencies; a change of state is drawn at once
STRIP_MINUTES = 60
CHARTED = 30
LISTED = 6


@dataclass(frozen=True)
class Chart:
    bars: list[tuple[Incident, float]]  # in seconds, oldest first

    @property
    def mean(self) -> float:
        return mean(seconds for _, seconds in self.bars)

    @property
    def top(self) -> float:
        return max(0.001, *(seconds for _, seconds in self.bars))


def _charts(newest_first: list[Incident]) -> dict[str, Chart]:
    rows = newest_first[::-1]
    repairs = [(row, row.closed_at - row.opened_at) for row in rows if row.closed_at and row.status == "resolved"]
    # The failure began at some time after the last patrol that passed, so this is the most that it can have been.
    delays = [(row, (row.noticed_at or row.opened_at) - row.last_healthy_at) for row in rows if row.last_healthy_at]
    return {
        name: Chart([(row, max(0, span.total_seconds())) for row, span in spans[-CHARTED:]])
        for name, spans in (("repair", repairs), ("detection", delays))
    }


@dataclass(frozen=True)
class Overview:
    incident_id: None = None

    def version(self, pulse: Pulse) -> Hashable:
        return banners.version(pulse), time.monotonic() // REDRAW_SECONDS

    def draw(self, room: Room, pulse: Pulse) -> Picture:
        minute = int(time.time() // 60)
        minutes = range(minute - STRIP_MINUTES + 1, minute + 1)
        samples, recent = lookups.samples(room.store, minutes[0]), incidents.page(room.store, 2 * CHARTED)
        strips = {row.name: [samples.get((row.name, each)) for each in minutes] for row in pulse.services}
        closed = [incident for incident in recent if incident.closed_at][:LISTED]
        drawn = regions(
            *("now", "services", "trends", "trust", "recent"),
            open=sorted(pulse.open, key=lambda incident: not banners.needs_a_person(incident)),
            waiting=[incident for incident in pulse.open if banners.needs_a_person(incident)],
            services=pulse.services,
            paused=pulse.paused,
            unattended=pulse.unattended,
            why={service.name: views.unattended(room.store, service) for service in pulse.unattended},
            uptimes=lookups.uptimes(room.store, minute - SAMPLE_MINUTES + 1),
            strips=strips,
            latencies_of={name: [s and s.seconds / s.patrols for s in strip] for name, strip in strips.items()},
            charts=_charts(recent),
            trust={name: list(rows) for name, rows in groupby(lookups.trust(room.store), lambda row: row.category)},
            recent=closed,
            cures=cures(room, [incident.id for incident in closed]),
            model=describe(room.config.current),
        )
        return Picture(banners.draw(room, pulse) | drawn)
