"""The figures that /metrics reads. An index serves each query."""

from datetime import datetime

from sqlmodel import col, func, select

from mayday.store.connection import Store
from mayday.store.tables import Call, Incident


def incidents_by_status(store: Store) -> dict[str, int]:
    with store.read() as session:
        return dict(session.exec(select(Incident.status, func.count()).group_by(Incident.status)).all())


def open_incidents(store: Store) -> list[Incident]:
    with store.read() as session:  # for `is not null`, SQLite would read the whole table
        return list(session.exec(select(Incident).where(col(Incident.open_for) > "")))


def unarchived(store: Store) -> int:
    waiting = (col(Incident.archived) == False, col(Incident.closed_at).is_not(None))  # noqa: E712
    with store.read() as session:
        return session.exec(select(func.count()).where(*waiting)).one()


def calls_since(store: Store, since: datetime) -> list[tuple[str, str, int, int]]:
    """Returns the number of calls and their tokens, for each kind and outcome."""
    query = select(Call.kind, Call.outcome, func.count(), func.sum(Call.tokens)).where(Call.at > since)
    with store.read() as session:
        rows = session.exec(query.group_by(Call.kind, Call.outcome))
        return [(kind, outcome, count, int(tokens)) for kind, outcome, count, tokens in rows]
