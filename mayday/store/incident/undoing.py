"""A person's request to undo a kept fix, and its outcome. The request is what allows the `undo` workflow to write."""

from datetime import timedelta

from sqlmodel import Session, col, select

from mayday.rules import events
from mayday.store.connection import Store
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import Event, Incident, now
from mayday.tools.api.messages import Undone

EXPIRES = timedelta(minutes=10)  # an undo must not surprise anybody when a worker comes back days later


def _is_requested(session: Session, incident_id: str) -> bool:
    query = select(Event).where(Event.incident_id == incident_id, col(Event.kind).in_(("undo_requested", "undone")))
    last = session.exec(query.order_by(col(Event.number).desc()).limit(1)).first()
    return last is not None and last.kind == "undo_requested" and now() < last.at + EXPIRES


def request(store: Store, incident_id: str, by: str) -> bool:
    """Returns False if the fix is undone already. A request that is still waiting is not recorded again."""
    with store.write() as session:
        incident = locked(session, incident_id)
        if not incident.undone_at and not _is_requested(session, incident_id):
            note = events.UndoRequested().note(by, f"{by} asked to undo the fix")
            append(session, incident, f"undo/{incident.events}", note)
        return not incident.undone_at


def is_requested(store: Store, incident_id: str, service: str) -> bool:
    with store.read() as session:
        incident = session.get(Incident, incident_id)
        return incident is not None and incident.service == service and _is_requested(session, incident_id)


def record(store: Store, incident_id: str, by: str, done: Undone) -> None:
    """Records what was really put back, and tells each later incident whose fix went with it."""
    lines = [line.removeprefix(f"{incident_id}: ") for line in done.lines]
    text = done.stuck or "; ".join(lines) or "the fix was no longer in place, so nothing was put back"
    outcome = events.FixUndone(stuck=done.stuck, put_back=done.put_back, kept=done.kept)
    _record(store, incident_id, outcome, by, text)
    for other in done.took_along:
        along = events.FixUndone(stuck=None, put_back=done.put_back, kept=(), with_incident=incident_id)
        _record(store, other, along, by, f"the undo of {incident_id} removed this fix too, because it is the same")


def _record(store: Store, incident_id: str, outcome: events.FixUndone, by: str, text: str) -> None:
    with store.write() as session:
        incident = session.get(Incident, incident_id, with_for_update=True)
        if incident and not incident.undone_at:
            incident.undone_at = None if outcome.stuck else now()
            append(session, incident, f"undone/{incident.events}", outcome.note(by, text))
