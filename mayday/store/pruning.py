"""Deletes old rows. Samples are deleted automatically, and incidents only when a person asks."""

from datetime import datetime

from sqlmodel import SQLModel, col, delete, func, select

from mayday.store.connection import Store
from mayday.store.services import SAMPLE_MINUTES
from mayday.store.tables import Incident, Sample, now

BATCH = 50  # incidents in one transaction, so that patrols never wait long for the lock


def tidy(store: Store) -> None:
    """Deletes old samples. A patrol deletes only its own service's, so this covers services no longer patrolled."""
    with store.write() as session:
        session.exec(delete(Sample).where(col(Sample.minute) < int(now().timestamp() // 60) - SAMPLE_MINUTES))


def count_closed(store: Store, before: datetime) -> int:
    with store.read() as session:
        return session.exec(select(func.count()).where(col(Incident.closed_at) < before)).one()


def delete_closed(store: Store, before: datetime) -> int:
    """Deletes the incidents that closed before the given time, with all that belongs to them."""
    owned = [table for table in reversed(SQLModel.metadata.sorted_tables) if "incident_id" in table.c]
    old = select(Incident.id).where(col(Incident.opened_at) < before, col(Incident.closed_at) < before)
    deleted = 0
    while True:
        with store.write() as session:
            ids = session.exec(old.limit(BATCH).with_for_update()).all()
            if not ids:
                return deleted
            for table in owned:
                session.exec(table.delete().where(table.c.incident_id.in_(ids)))
            session.exec(delete(Incident).where(col(Incident.id).in_(ids)))
        deleted += len(ids)
