"""Workflow histories that are kept past Temporal's retention, as compressed documents of their incident."""

import base64
import zlib
from datetime import datetime

from sqlmodel import col, select

from mayday.errors import UsageError
from mayday.store.connection import Store
from mayday.store.incident.incidents import locked
from mayday.store.tables import Document, Incident, Service

FORMAT = "1"  # Temporal's History message, deflated, in base 64
_PREFIX = "history/"


def keep(store: Store, incident_id: str, name: str, history: bytes) -> None:
    body = f"{FORMAT}:{base64.b64encode(zlib.compress(history)).decode()}"
    with store.write() as session:
        locked(session, incident_id)
        session.merge(Document(incident_id=incident_id, name=_PREFIX + name, body=body))


def read(store: Store, incident_id: str, name: str) -> bytes | None:
    with store.read() as session:
        document = session.get(Document, (incident_id, _PREFIX + name))
    if document is None:
        return None
    found, _, packed = document.body.partition(":")
    if found != FORMAT:
        raise UsageError(f"the archived history of {incident_id} has format {found[:20]}, from a newer Mayday")
    return zlib.decompress(base64.b64decode(packed))


def finish(store: Store, incident_id: str) -> None:
    with store.write() as session:
        locked(session, incident_id).archived = True


def due(store: Store, namespace: str, open_since: datetime | None = None) -> list[Incident]:
    """Returns the closed incidents that are not archived yet. `open_since` adds those that have been open that long."""
    wanted = col(Incident.closed_at).is_not(None)
    query = select(Incident).join(Service, col(Service.name) == Incident.service)
    query = query.where(
        col(Incident.archived) == False,  # noqa: E712 (in this form SQLite uses the index)
        Service.namespace == namespace,
        wanted | (col(Incident.opened_at) <= open_since) if open_since else wanted,
    )
    with store.read() as session:
        return sorted(session.exec(query), key=lambda incident: incident.opened_at)
