"""Large text, which histories name but do not hold."""

from sqlmodel import col, select

from mayday.store.connection import Store
from mayday.store.incident.incidents import locked
from mayday.store.tables import Document


def keep(store: Store, incident_id: str, name: str, body: str) -> str:
    """The first body under a name stands, and is returned: a late attempt cannot rewrite what others have read."""
    with store.write() as session:
        locked(session, incident_id)
        if found := session.get(Document, (incident_id, name)):
            return found.body
        session.add(Document(incident_id=incident_id, name=name, body=body))
        return body


def under(store: Store, incident_id: str, prefix: str) -> dict[str, str]:
    """By the rest of their names."""
    query = select(Document).where(
        Document.incident_id == incident_id, col(Document.name).startswith(prefix, autoescape=True)
    )
    with store.read() as session:
        return {found.name.removeprefix(prefix): found.body for found in session.exec(query)}
