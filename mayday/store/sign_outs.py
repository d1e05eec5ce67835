"""The browser sessions that have been signed out. Every web process reads them here."""

from collections.abc import Collection

from sqlmodel import col, delete, select

from mayday.store.connection import Store
from mayday.store.tables import SignOut, now


def record(store: Store, session_id: str, expires: int) -> None:
    """`expires` is when the last of the session's cookies expires, after which the row is not needed."""
    with store.write() as session:
        session.exec(delete(SignOut).where(col(SignOut.expires) < int(now().timestamp())))
        session.merge(SignOut(session=session_id, expires=expires))


def among(store: Store, session_ids: Collection[str]) -> set[str]:
    with store.read() as session:
        return set(session.exec(select(SignOut.session).where(col(SignOut.session).in_(session_ids))))
