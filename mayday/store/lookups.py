"""Queries for the pages. Each query's cost is bounded, however many incidents are stored."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import defer
from sqlmodel import col, func, or_, select

from mayday.store.connection import Store
from mayday.store.parliament.rulings import LedgerRow
from mayday.store.tables import Approval, Call, CaseFile, Event, Incident, Ruling, Sample, Trust

SEARCHED_CASES = SEARCHED_INCIDENTS = SEARCHED_RULINGS = 1000  # the most rows that one request searches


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


def latest_of_each(store: Store, incident_ids: Collection[str], kind: str) -> dict[str, Event]:
    """Each incident's last event of this kind."""
    query = select(Event).where(col(Event.incident_id).in_(incident_ids), Event.kind == kind)
    with store.read() as session:
        return {event.incident_id: event for event in session.exec(query.order_by(col(Event.number)))}


def search_terms(search: str) -> list[str]:
    """Splits a search into words and quoted phrases. A phone's keyboard curls the quotes."""
    found = re.findall(r'["“„]([^"“”]*)["“”]?|(\S+)', search.replace("\0", " "))
    return [term for phrase, word in found if (term := phrase.strip() or word)]


@dataclass(frozen=True)
class Incidents:
    found: list[Incident]
    next: str | None  # pass this as `before` to continue the search


def incidents(
    store: Store, limit: int, before: str = "", service: str = "", status: str = "", layer: str = "", search: str = ""
) -> Incidents:
    """The incidents that fit every filter and hold every term, newest first, among the next SEARCHED_INCIDENTS."""
    terms = [term.casefold() for term in search_terms(search)]
    most = max(limit + 1, SEARCHED_INCIDENTS if terms or layer else 0)
    cure = func.coalesce(col(CaseFile.cause) + "\n" + CaseFile.diff, "") if terms else ""
    texts = col(Incident.summary) + "\n" + Incident.reason + "\n" + cure
    query = select(Incident.id, col(Incident.diagnosis), texts).outerjoin(CaseFile)
    query = query.where(Incident.service == service) if service else query
    if status:
        still_open = select(Incident.id).where(col(Incident.open_for) > "").correlate(None)  # read from its own index
        query = query.where(col(Incident.id).in_(still_open) if status == "open" else Incident.status == status)
    if before:
        start = select(Incident.opened_at).where(Incident.id == before).correlate(None).scalar_subquery()
        query = query.where(Incident.opened_at < start)
    newest = col(Incident.opened_at).desc()
    with store.read() as session:
        rows = session.exec(query.order_by(newest).limit(most)).all()
        ids = [key for key, diagnosis, text in rows if _fits(f"{key}\n{text}", diagnosis or {}, layer, terms)]
        found = list(session.exec(select(Incident).where(col(Incident.id).in_(ids[:limit])).order_by(newest)))
    return Incidents(found, ids[limit - 1] if ids[limit:] else rows[-1][0] if len(rows) == most else None)


def _fits(text: str, diagnosis: dict[str, Any], layer: str, terms: list[str]) -> bool:
    """This is not SQL, because PostgreSQL cannot look into JSON that holds a NUL, as a logged error may."""
    whole = "\n".join([text, *(diagnosis.get(key) or "" for key in ("layer", "summary", "error"))]).casefold()
    return layer in ("", diagnosis.get("layer")) and all(term in whole for term in terms)


@dataclass(frozen=True)
class Cases:
    found: list[CaseFile]
    next: str | None  # pass this as `before` to continue the search


def cases(store: Store, words: list[str], limit: int, before: str | None = None) -> Cases:
    """Case files that hold every word, newest first, among the next SEARCHED_CASES."""
    texts = (
        CaseFile.incident_id,
        select(Incident.reason).where(Incident.id == CaseFile.incident_id).scalar_subquery(),  # it names the fix
        CaseFile.service,
        CaseFile.category,
        CaseFile.summary,
        CaseFile.cause,
        CaseFile.investigator,
        CaseFile.diff,
    )
    matches = [or_(*(func.coalesce(text, "").icontains(word, autoescape=True) for text in texts)) for word in words]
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
