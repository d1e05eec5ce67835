"""The Parliament's ledger, and the day's tokens."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from pydantic import ValidationError
from sqlmodel import Session, col, delete, func, select

from mayday.config import Config
from mayday.rules.parliament.motion import Motion, Outcome
from mayday.rules.parliament.ruling import rule
from mayday.rules.value import Value, short_hash
from mayday.store.connection import Store
from mayday.store.tables import Call, Incident, Ruling, moment, now

KEPT_FOR = timedelta(days=30)
PAGE = 200


class LedgerRow(Value):
    """A row of the ledger, typed."""

    number: int
    key: str
    parliament: str
    at: datetime
    motion: Motion
    outcome: Outcome


def _entry(row: Ruling) -> LedgerRow:
    return LedgerRow.model_validate({"number": row.id, **row.model_dump()})


def append(session: Session, parliament: str, motion: Motion, outcome: Outcome) -> str:
    """Returns the ruling's key."""
    key, at = short_hash(parliament, motion.model_dump_json()), moment(motion.at)
    session.exec(delete(Ruling).where(col(Ruling.at) < at - KEPT_FOR))
    moved, ruled = motion.model_dump(mode="json"), outcome.model_dump(mode="json")
    session.add(Ruling(key=key, parliament=parliament, at=at, motion=moved, outcome=ruled))
    return key


def get(store: Store, key: str) -> LedgerRow | None:
    with store.read() as session:
        row = None if "\0" in key else session.exec(select(Ruling).where(Ruling.key == key)).first()
        return _entry(row) if row else None


def latest(store: Store, limit: int, contested: bool = False, before: int | None = None) -> list[LedgerRow]:
    """Returns rulings, newest first.

    `contested` omits lone claims; `before` is the last number on the previous page.
    """
    query = select(Ruling).order_by(col(Ruling.id).desc()).limit(limit)
    if contested:
        query = query.where(col(Ruling.outcome)["contested"].as_boolean())
    if before is not None:
        query = query.where(col(Ruling.id) < before)
    with store.read() as session:
        return [_entry(row) for row in session.exec(query)]


def replay(store: Store) -> Iterator[tuple[str, bool]]:
    """Yields each ruling's key, oldest first, and whether today's rules give its stored motion the same ruling."""
    after = 0
    while True:
        with store.read() as session:
            rows = list(session.exec(select(Ruling).where(col(Ruling.id) > after).order_by(col(Ruling.id)).limit(PAGE)))
        if not rows:
            return
        yield from ((row.key, _replays(row)) for row in rows)
        after = rows[-1].id or 0


def _replays(row: Ruling) -> bool:
    try:
        return rule(Motion.model_validate(row.motion)) == Outcome.model_validate(row.outcome)
    except ValidationError:
        return False


def tokens_left_today(store: Store, config: Config) -> int | None:
    """Returns the tokens that this host's services may still spend today (UTC), or None if there is no limit."""
    limit = config.parliament.tokens_per_day
    if limit is None or not config.parliament.enabled:
        return None
    midnight = now().replace(hour=0, minute=0, second=0, microsecond=0)
    ours = col(Incident.service).in_([service.name for service in config.service])
    with store.read() as session:
        spent = session.exec(select(func.sum(Call.tokens)).join(Incident).where(Call.at >= midnight, ours)).one()
    return max(0, limit - (spent or 0))
