"""What stands at the top of every page: the siren, and what is wrong with Mayday itself."""

from collections.abc import Hashable
from dataclasses import dataclass

from markupsafe import Markup

from mayday.rules.status import ANSWERABLE
from mayday.store.pulse import Pulse
from mayday.store.tables import Incident
from web.context import Room
from web.live import Picture
from web.templating import regions


def needs_a_person(incident: Incident) -> bool:
    if incident.status == "inconclusive" and (incident.taken_by or incident.closing_at):
        return False
    asks = incident.status == "awaiting_approval" or (incident.status in ANSWERABLE and not incident.answer)
    return asks or bool(incident.trouble)


def version(pulse: Pulse) -> Hashable:
    """It leaves out times, which change with every patrol."""
    services = tuple(
        (row.name, row.state, row.late, row.paused, row.problem, *(c["symptom"] for c in row.health.get("checks", [])))
        for row in pulse.services
    )
    incidents = tuple((it.id, it.status, it.answer, it.taken_by, it.closing_at, it.trouble) for it in pulse.open)
    return services, incidents, frozenset(pulse.failing)


def draw(room: Room, pulse: Pulse, showing: str | None = None) -> dict[str, Markup]:
    """`showing` is the incident whose page this is, and which needs no link to itself."""
    return regions(
        *("banners", "notices"),
        paused=pulse.paused,
        held_back=[service.name for service in pulse.unattended if service.paused],
        open=pulse.open,
        waiting=[incident for incident in pulse.open if needs_a_person(incident)],
        showing=showing,
        late=[service.name for service in pulse.services if service.late],
        config_error=room.config.error,
    )


@dataclass(frozen=True)
class BannersView:
    """For the pages on which nothing else is live."""

    incident_id: None = None

    def version(self, pulse: Pulse) -> Hashable:
        return version(pulse)

    def draw(self, room: Room, pulse: Pulse) -> Picture:
        return Picture(draw(room, pulse))
