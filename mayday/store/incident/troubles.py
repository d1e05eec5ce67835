"""Open incidents on which Mayday itself cannot work."""

from sqlmodel import col, func, select

from mayday.rules import events
from mayday.store.connection import Store
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import Call, Event, Incident, Service

_NO_PROGRESS = ("trouble", "notice", "alert", "taken_over")


def count(store: Store, task_queue: str | None = None) -> int:
    """On one task queue, or on all. An incident that a person has taken does not count."""
    troubled = (col(Incident.open_for) > "", col(Incident.trouble).is_not(None), col(Incident.taken_by).is_(None))
    query = select(func.count()).where(*troubled, Service.name == Incident.service, ~col(Service.retired))
    with store.read() as session:
        return session.exec(query.where(Service.task_queue == task_queue) if task_queue else query).one()


def mark(store: Store, incident_id: str, trouble: str | None) -> None:
    """None says that the incident is moving again."""
    with store.write() as session:
        incident = locked(session, incident_id)
        if incident.open_for and incident.trouble != trouble:
            incident.trouble, incident.reason = trouble, trouble or ""
            if trouble:
                append(session, incident, f"trouble/{incident.events}", events.Troubled().note("watchman", trouble))


def last_step(store: Store, incident_id: str) -> tuple[str, float]:
    """The kind of the incident's last event, and when it last recorded an event or a call."""
    steps = select(Event.kind, Event.at).where(Event.incident_id == incident_id, col(Event.kind).not_in(_NO_PROGRESS))
    with store.read() as session:
        kind, at = session.exec(steps.order_by(col(Event.number).desc()).limit(1)).one()
        called = session.exec(select(func.max(Call.at)).where(Call.incident_id == incident_id)).one()
        return kind, max(at, called or at).timestamp()


def trials_so_far(store: Store, incident_id: str) -> tuple[int, int]:
    """In the whole incident, and since a person last gave it a new budget."""
    query = select(Event).where(Event.incident_id == incident_id, col(Event.kind).in_(("verdict", "reinvestigating")))
    last = spent = 0
    with store.read() as session:
        for event in session.exec(query.order_by(col(Event.number))):
            last = max(last, event.data.get("trial") or 0)
            spent = spent + bool(event.data.get("trial")) if event.kind == "verdict" else 0
    return last, spent


def is_recorded(store: Store, incident_id: str, key: str) -> bool:
    with store.read() as session:
        return (
            session.exec(select(Event.id).where(Event.incident_id == incident_id, Event.key == key)).first() is not None
        )
