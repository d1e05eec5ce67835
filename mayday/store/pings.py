"""Stores pings, by which a job reports that it has run."""

import hashlib
import hmac
import time

from mayday.store import services
from mayday.store.connection import Store
from mayday.store.tables import Service


def _awaited(service: Service) -> list[str]:
    return [] if service.retired else [check["name"] for check in service.about.get("checks", []) if check.get("ping")]


def awaited(store: Store) -> list[tuple[str, str]]:
    """Each ping check, as (service, check)."""
    return [(service.name, check) for service in services.listed(store) for check in _awaited(service)]


def key(token: str, service: str, check: str) -> str:
    """Returns a key that lets a job ping one check, so that it needs no token that could approve a fix."""
    return hmac.new(token.encode(), f"ping\0{service}\0{check}".encode(), hashlib.sha256).hexdigest()[:32]


def record(store: Store, service: str, check: str) -> bool:
    """Records a ping. Returns False if the service has no ping check of this name."""
    with store.write() as session:
        row = session.get(Service, service, with_for_update=True) if service.isprintable() else None
        if row is None or check not in _awaited(row):
            return False
        row.pings = row.pings | {check: time.time()}
        return True
