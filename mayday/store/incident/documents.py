"""Stores large text, so that workflow histories need hold only its name."""

from sqlmodel import col, select

from mayday.store.connection import Store
from mayday.store.incident.incidents import locked
from mayday.store.tables import Document


def keep(store: Store, incident_id: str, name: str, body: str) -> str:
    """Stores a document, and returns the first body stored under its name.

    A late attempt therefore cannot rewrite what others have read.
    """
    with store.write() as session:
        locked(session, incident_id)
        if found := session.get(Document, (incident_id, name)):
            return found.body
        session.add(Document(incident_id=incident_id, name=name, body=body))
        return body


def under(store: Store, incident_id: str, prefix: str) -> dict[str, str]:
    """Returns the documents whose names start with the prefix, keyed by the rest of the name."""
    query = select(Document).where(
        Document.incident_id == incident_id, col(Document.name).startswith(prefix, autoescape=True)
    )
    with store.read() as session:
        return {found.name.removeprefix(prefix): found.body for found in session.exec(query)}
