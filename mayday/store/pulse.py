"""One cheap read that tells every open page whether it is out of date."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlmodel import col, func, select

from mayday.store.connection import Store
from mayday.store.tables import Call, Incident, Service


@dataclass(frozen=True)
class Pulse:
    services: list[Service]
    open: list[Incident]  # oldest first
    progress: dict[str, tuple[int, int]]  # events and finished calls, of the incidents that were asked about

    @property
    def paused(self) -> set[str]:
        return {service.name for service in self.services if service.paused}

    @property
    def failing(self) -> set[str]:
        """A patrol from before the end of a service's last incident says nothing of the present."""
        rows = (row for row in self.services if row.state == "failing" and not row.late)
        return {r.name for r in rows if not (r.last_closed_at and r.patrolled_at and r.patrolled_at < r.last_closed_at)}

    @property
    def unattended(self) -> list[Service]:
        """The services that fail with no open incident."""
        names = self.failing - {incident.service for incident in self.open}
        return [service for service in self.services if service.name in names]


def take(store: Store, incident_ids: Collection[str] = ()) -> Pulse:
    finished = select(func.count()).where(Call.incident_id == Incident.id, Call.outcome != "running").scalar_subquery()
    asked = select(Incident.id, Incident.events, finished).where(col(Incident.id).in_(incident_ids))
    with store.read() as session:
        # A range, which SQLite reads from the index; for IS NOT NULL it may read the whole table.
        still_open = session.exec(select(Incident).where(col(Incident.open_for) > ""))
        return Pulse(
            open=sorted(still_open, key=lambda incident: incident.opened_at),
            services=list(session.exec(select(Service).where(~col(Service.retired)).order_by(col(Service.name)))),
            progress={row[0]: (row[1], row[2]) for row in session.exec(asked)} if incident_ids else {},
        )
