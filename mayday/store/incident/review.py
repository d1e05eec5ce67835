"""What Risk and the Reviewer read of an incident's record."""

from datetime import datetime

from sqlmodel import col, func, select

from mayday.rules.health import Health
from mayday.store.connection import Store
from mayday.store.tables import Event, Incident


def opening_health(store: Store, incident_id: str) -> Health | None:
    with store.read() as session:
        data = session.exec(select(Event.data).where(Event.incident_id == incident_id, Event.key == "opened")).first()
    return Health.model_validate(data["health"]) if data and data.get("health") else None


def previous_end(store: Store, incident: Incident) -> datetime | None:
    earlier = (Incident.service == incident.service, col(Incident.closed_at) <= incident.opened_at)
    with store.read() as session:
        return session.exec(select(func.max(Incident.closed_at)).where(*earlier)).one()
