"""Stores notices: the incident as it stood when each was posted, and the outcome at each target."""

from sqlmodel import col, select

from mayday.notices.message import Message
from mayday.rules import events
from mayday.store import views
from mayday.store.connection import Store
from mayday.store.incident import incidents
from mayday.store.incident.diagnoses import harm_of
from mayday.store.tables import Document, Event


def _name(notice: str) -> str:
    return f"notice/{notice}"


def draft(store: Store, incident_id: str, notice: str, event: str) -> None:
    """Stores a notice's message, unless an earlier attempt has stored one."""
    incident = incidents.get(store, incident_id)
    assert incident
    harm = harm_of(incidents.events(store, incident_id))
    message = Message(id=notice, event=event, incident=views.incident_views(store, [incident])[0], harm=harm)
    with store.write() as session:
        incidents.locked(session, incident_id)
        if not session.get(Document, (incident_id, _name(notice))):
            session.add(Document(incident_id=incident_id, name=_name(notice), body=message.model_dump_json()))


def is_drafted(store: Store, incident_id: str, notice: str) -> bool:
    with store.read() as session:
        return session.get(Document, (incident_id, _name(notice))) is not None


def unsent(store: Store, incident_id: str, notice: str, target: str) -> Message | None:
    """Returns the message to send, or None if it was delivered to this target or given up."""
    ended = select(Event.id).where(Event.incident_id == incident_id, Event.key == f"{_name(notice)}/{target}")
    with store.read() as session:
        document = None if session.exec(ended).first() else session.get(Document, (incident_id, _name(notice)))
        return Message.model_validate_json(document.body) if document else None


def waiting(store: Store, incident_id: str, target: str) -> list[Message]:
    """The incident's notices that have neither reached this target nor been given up."""
    drafts = select(Document.name).where(Document.incident_id == incident_id, col(Document.name).startswith(_name("")))
    with store.read() as session:
        names = session.exec(drafts).all()
    return [found for name in names if (found := unsent(store, incident_id, name.removeprefix(_name("")), target))]


def record(
    store: Store, incident_id: str, notice: str, target: str, text: str, outcome: events.Notified, last: bool
) -> bool:
    """Records a delivery attempt. Of the failures that will be retried, only the first is recorded."""
    key = f"{_name(notice)}/{target}{'' if last else '/failing'}"
    return incidents.record(store, incident_id, key, outcome.note("notifier", text))
