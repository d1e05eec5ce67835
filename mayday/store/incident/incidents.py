"""Incidents, and the events that are their record."""

import secrets
from collections.abc import Iterable
from datetime import timedelta

from sqlmodel import Session, col, func, select, update

from mayday.rules.events import AlertJoined, Answered, Note, Opened, Reinvestigating, Requested, TakenOver
from mayday.rules.health import Health
from mayday.rules.status import ANSWERABLE, CLOSED, Status
from mayday.store.connection import Store
from mayday.store.tables import Alert, Approval, Event, Incident, Service, moment, now

FLAP_WINDOW = timedelta(hours=1)
MOST_ALERTS = 5  # in a brief


def locked(session: Session, incident_id: str) -> Incident:
    """Every change to an incident takes this lock first."""
    return session.get_one(Incident, incident_id, with_for_update=True)


def append(session: Session, incident: Incident, key: str, note: Note) -> bool:
    """False if this key is recorded already. Nothing reopens a closed incident."""
    if session.exec(select(Event.id).where(Event.incident_id == incident.id, Event.key == key)).first():
        return False
    incident.events += 1
    fields = note.model_dump(mode="json", include={"kind", "actor", "data"})
    session.add(Event(incident_id=incident.id, number=incident.events, key=key, text=note.text, **fields))
    if note.status and incident.open_for:
        incident.status, incident.reason = note.status, note.text
        incident.trouble = note.data["reason"] if note.data.get("own_failure") else None
        if note.status != "awaiting_approval":
            waiting = (col(Approval.incident_id) == incident.id, col(Approval.state) == "open")
            session.exec(update(Approval).where(*waiting).values(state="withdrawn", decided_at=now(), heard=True))
        if note.status in CLOSED:
            incident.open_for, incident.closed_at, incident.answer = None, now(), None
            incident.closing_at = None
            session.get_one(Service, incident.service, with_for_update=True).last_closed_at = incident.closed_at
    return True


def record(store: Store, incident_id: str, key: str, note: Note) -> bool:
    with store.write() as session:
        return append(session, locked(session, incident_id), key, note)


def open_one(store: Store, service: str, health: Health, summary: str) -> str | None:
    """None if the service has one open, or if these checks are older than its last one's end."""
    with store.write() as session:
        row = session.get_one(Service, service, with_for_update=True)
        if session.exec(select(Incident.id).where(Incident.open_for == service)).first():
            return None
        if row.last_closed_at and moment(health.at) < row.last_closed_at <= now():
            return None
        return _open(session, row, health, summary).id


def open_on_request(store: Store, service: str, by: str) -> str | None:
    """Returns the open incident, which is new if there was none. None unless the service is known to fail."""
    with store.write() as session:
        row = session.get_one(Service, service, with_for_update=True)
        if already := session.exec(select(Incident.id).where(Incident.open_for == service)).first():
            return already
        if row.state != "failing" or row.late:
            return None
        health, row.dismissed = Health.model_validate(row.health), []
        incident = _open(session, row, health, health.summary)
        append(session, incident, "requested", Requested().note(by, f"{by} asked to investigate"))
        return incident.id


def _open(session: Session, service: Service, health: Health, summary: str) -> Incident:
    incident = Incident(
        id=f"{service.name}-{now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        service=service.name,
        open_for=service.name,
        summary=summary,
        signature=health.signature,
        opened_at=now(),
        noticed_at=service.failing_since,
        last_healthy_at=service.last_healthy_at,
    )
    session.add(incident)
    session.flush()
    append(session, incident, "opened", Opened(health=health).note("watchman", summary))
    return incident


def take_over(store: Store, incident_id: str, by: str) -> bool:
    """Gives the incident to a person, and withdraws its approval. False if it is closed."""
    with store.write() as session:
        incident = locked(session, incident_id)
        if incident.open_for and incident.taken_by != by:
            incident.taken_by = by
            status: Status | None = "investigating" if incident.status == "awaiting_approval" else None
            append(session, incident, f"taken/{incident.events}", TakenOver().note(by, f"{by} has it", status))
        return bool(incident.open_for)


def dismiss(store: Store, incident_id: str, key: str, note: Note, signatures: Iterable[str]) -> bool:
    """These failures open no new incident until the service has been healthy."""
    with store.write() as session:
        incident = locked(session, incident_id)
        if not incident.open_for:
            return False
        service = session.get_one(Service, incident.service, with_for_update=True)
        service.dismissed = sorted({*service.dismissed, *signatures})
        return append(session, incident, key, note)


def classify(store: Store, incident_id: str, category: str) -> None:
    with store.write() as session:
        incident = locked(session, incident_id)
        incident.category = incident.category or category


def answer(store: Store, incident_id: str, choice: str, by: str, hint: str = "") -> bool:
    """A person's `reinvestigate` or `dismiss`. False unless the incident is waiting for one."""
    with store.write() as session:
        incident = locked(session, incident_id)
        takes_it = incident.status in ANSWERABLE or (choice == "dismiss" and incident.trouble)
        if not takes_it or incident.answer:
            return False
        incident.answer, incident.hint = choice, hint
        if choice == "reinvestigate":
            incident.taken_by = None
        text = f"{by} asked to {choice.replace('reinvestigate', 're-investigate')}" + (f": {hint}" if hint else "")
        note = Answered(answer=choice, hint=hint).note(by, text)
        return append(session, incident, f"answered/{incident.events}", note)


def begin_life(store: Store, incident_id: str, key: str) -> None:
    with store.write() as session:
        incident = locked(session, incident_id)
        note = Reinvestigating().note("dispatcher", "investigating again", "investigating")
        if append(session, incident, key, note):
            incident.answer, incident.life = None, incident.life + 1


def claim_alerts(store: Store, incident_id: str) -> list[str]:
    """Joins the service's waiting alerts to this incident, and returns the texts of all that it has."""
    with store.write() as session:
        incident = locked(session, incident_id)
        firing = (col(Alert.service) == incident.service, col(Alert.firing))
        waiting = list(session.exec(select(Alert).where(*firing, col(Alert.incident_id).is_(None))))
        for place, alert in enumerate(waiting if incident.open_for else []):
            alert.incident_id = incident_id
            if place < MOST_ALERTS:
                append(session, incident, f"alert/{alert.key}", AlertJoined().note("watchman", alert.text))
        joined = select(Alert.text).where(*firing, Alert.incident_id == incident_id).order_by(col(Alert.received_at))
        return list(session.exec(joined.limit(MOST_ALERTS)))


def get(store: Store, incident_id: str) -> Incident | None:
    with store.read() as session:
        return None if "\0" in incident_id else session.get(Incident, incident_id)


def page(store: Store, limit: int, before: str | None = None, service: str | None = None) -> list[Incident]:
    """Newest first. `before` is the id of the last incident of the page before."""
    query = select(Incident).order_by(col(Incident.opened_at).desc()).limit(limit)
    if before:
        query = query.where(
            Incident.opened_at
            < select(Incident.opened_at).where(Incident.id == before).correlate(None).scalar_subquery()
        )
    with store.read() as session:
        return list(session.exec(query.where(Incident.service == service) if service else query))


def events(store: Store, incident_id: str, after: int = 0) -> list[Event]:
    with store.read() as session:
        query = select(Event).where(Event.incident_id == incident_id, Event.number > after)
        return list(session.exec(query.order_by(col(Event.number))))


def recent_recoveries(store: Store, service: str) -> int:
    recent = (Incident.service == service, Incident.opened_at > now() - FLAP_WINDOW, Incident.status == "recovered")
    with store.read() as session:
        return session.exec(select(func.count()).where(*recent)).one()
