"""Pauses a service, for a person or for a hold.

A hold lasts as long as a command. It is a lease, so a killed holder leaves nothing paused for long. A service has one
pause: all who share it are named in `paused_by`, and the last to leave lifts it.
"""

import secrets
from datetime import UTC, datetime, timedelta

from mayday.store.connection import Store
from mayday.store.tables import Service, now

FOREVER = datetime(9000, 1, 1, tzinfo=UTC)
_AND = " + "
_MARK = " (hold "
_REJOIN = timedelta(seconds=10)  # long enough for each living holder to renew its hold


def _names(row: Service) -> list[str]:
    return row.paused_by.split(_AND) if row.paused and row.paused_by else []


def _is_hold(name: str) -> bool:
    return _MARK in name


class Hold:
    def __init__(self, store: Store, service: str, by: str, lease: float) -> None:
        self.service, self._store, self._lease = service, store, timedelta(seconds=lease)
        self._name = f"{by.replace(_AND, ' ')}{_MARK}{secrets.token_hex(2)})"
        self._found: datetime | None = None  # the end of the pause that was there before this one joined it

    def renew(self) -> None:
        with self._store.write() as session:
            row = session.get_one(Service, self.service, with_for_update=True)
            names = _names(row)
            if self._name not in names:
                self._found = row.paused_until if row.paused else None
                row.paused_by = _AND.join([*names, self._name])
            row.paused_until = max(row.paused_until or now(), now() + self._lease)

    def release(self) -> None:
        with self._store.write() as session:
            row = session.get_one(Service, self.service, with_for_update=True)
            names = _names(row)
            if self._name not in names:
                return
            names.remove(self._name)
            if not any(map(_is_hold, names)):
                row.paused_until = self._found if names else None
            row.paused_by = _AND.join(names) if row.paused else None


def pause(store: Store, service: str, by: str, until: datetime) -> None:
    """Pauses the service for a person. This replaces another person's pause, but cuts no hold short."""
    with store.write() as session:
        row = session.get_one(Service, service, with_for_update=True)
        row.paused_until = max(until, now() + _REJOIN) if _holders(row) else until
        row.paused_by = by


def resume(store: Store, service: str) -> list[str]:
    """Ends a person's pause. Returns the holds that go on."""
    with store.write() as session:
        row = session.get_one(Service, service, with_for_update=True)
        holders = _holders(row)
        row.paused_until, row.paused_by = (now() + _REJOIN, _AND.join(holders)) if holders else (None, None)
        return holders


def _holders(row: Service) -> list[str]:
    return list(filter(_is_hold, _names(row)))
