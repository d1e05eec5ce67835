"""Queries for the pages. Each query's cost is bounded, however many incidents are stored."""

from dataclasses import dataclass

from sqlalchemy.orm import defer
from sqlmodel import col, func, or_, select

from mayday.store.connection import Store
from mayday.store.parliament.rulings import LedgerRow
from mayday.store.tables import Approval, Call, CaseFile, Event, Ruling, Sample, Trust

SEARCHED_CASES = SEARCHED_RULINGS = 1000  # the most rows that one request searches


def uptimes(store: Store, since_minute: int) -> dict[str, float]:
    """The share of each service's patrols that found it healthy."""
    query = select(Sample.service, func.sum(Sample.healthy), func.sum(Sample.patrols))
    with store.read() as session:
        rows = session.exec(query.where(Sample.minute >= since_minute).group_by(Sample.service))
        return {service: float(healthy / patrols) for service, healthy, patrols in rows if patrols}


def samples(store: Store, since_minute: int) -> dict[tuple[str, int], Sample]:
    with store.read() as session:
        rows = session.exec(select(Sample).where(Sample.minute >= since_minute))
        return {(row.service, row.minute): row for row in rows}


def trust(store: Store) -> list[Trust]:
    with store.read() as session:
        return list(session.exec(select(Trust).order_by(col(Trust.category), col(Trust.investigator))))


def approval(store: Store, incident_id: str, approval_id: str) -> Approval | None:
    with store.read() as session:
        found = session.get(Approval, approval_id) if approval_id.isprintable() else None
        return found if found and found.incident_id == incident_id else None


def event(store: Store, incident_id: str, number: int) -> Event | None:
    with store.read() as session:
        return session.exec(select(Event).where(Event.incident_id == incident_id, Event.number == number)).first()


def latest_event(store: Store, incident_id: str, kind: str) -> Event | None:
    query = select(Event).where(Event.incident_id == incident_id, Event.kind == kind)
    with store.read() as session:
        return session.exec(query.order_by(col(Event.number).desc()).limit(1)).first()


def call(store: Store, incident_id: str, call_id: str) -> Call | None:
    with store.read() as session:
        return session.get(Call, (incident_id, call_id)) if "\0" not in call_id else None


def bare_calls(store: Store, incident_id: str) -> list[Call]:
    """Returns calls without their arguments and results, which can be large."""
    query = select(Call).where(Call.incident_id == incident_id).order_by(col(Call.at))
    with store.read() as session:
        return list(session.exec(query.options(defer(Call.result), defer(Call.arguments))))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Cases:
    found: list[CaseFile]
    next: str | None  # pass this as `before` to continue the search


def cases(store: Store, words: list[str], limit: int, before: str | None = None) -> Cases:
    """Case files that hold every word, newest first, among the next SEARCHED_CASES."""
    texts = (
        CaseFile.service,
        CaseFile.category,
        CaseFile.summary,
        CaseFile.cause,
        CaseFile.investigator,
        CaseFile.diff,
    )
    matches = [or_(*(col(text).icontains(word, autoescape=True) for text in texts)) for word in words]
    newest = col(CaseFile.at).desc()
    with store.read() as session:
        start = session.get(CaseFile, before) if before else None
        window = [CaseFile.at < start.at] if start else []
        edge = select(CaseFile.incident_id, CaseFile.at).where(*window).order_by(newest)
        last = session.exec(edge.offset(SEARCHED_CASES - 1).limit(1)).first() if words else None
        window += [CaseFile.at >= last[1]] if last else []
        found = list(session.exec(select(CaseFile).where(*window, *matches).order_by(newest).limit(limit + 1)))
    if found[limit:]:
        return Cases(found[:limit], found[limit - 1].incident_id)
    return Cases(found, last[0] if last else None)


@dataclass(frozen=True)
class Rulings:
    found: list[LedgerRow]
    next: int | None


def rulings(store: Store, limit: int, contested: bool, before: int | None = None) -> Rulings:
    """Searches the next SEARCHED_RULINGS rulings, newest first. No index tells which rulings were contested."""
    window = [] if before is None else [col(Ruling.id) < before]
    newest = col(Ruling.id).desc()
    with store.read() as session:
        edge = select(Ruling.id).where(*window).order_by(newest)
        last = session.exec(edge.offset(SEARCHED_RULINGS - 1).limit(1)).first()
        window += [col(Ruling.id) >= last] if last else []
        window += [col(Ruling.outcome)["contested"].as_boolean()] if contested else []
        rows = session.exec(select(Ruling).where(*window).order_by(newest).limit(limit + 1))
        found = [LedgerRow.model_validate({"number": row.id, **row.model_dump()}) for row in rows]
    return Rulings(found[:limit], found[limit - 1].number if found[limit:] else last)
