"""Contracts, and the calls that are charged to them."""

from collections.abc import Collection, Sequence
from typing import Any

from sqlmodel import Session, col, func, select

from mayday.rules import events
from mayday.rules.investigation import contract as rules
from mayday.rules.investigation.contract import Amendment, Decision, Spend
from mayday.store.connection import Store
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import Call, Contract, Event, Incident


def _terms(contract: rules.Contract) -> dict[str, Any]:
    return contract.model_dump(mode="json") | {"tools": sorted(contract.tools), "denied": sorted(contract.denied)}


def sign(store: Store, incident_id: str, contract: rules.Contract) -> None:
    """Stores a contract. An investigator keeps its first one, as amended, until a person begins the incident anew."""
    with store.write() as session:
        incident = locked(session, incident_id)
        if held(session, incident, contract.investigator):
            return
        terms = _terms(contract)
        session.add(
            Contract(incident_id=incident_id, life=incident.life, investigator=contract.investigator, terms=terms)
        )
        text = f"{contract.investigator} may make {contract.limit.calls} calls to {', '.join(terms['tools'])}"
        note = events.Signed(**terms).note("broker", text)
        append(session, incident, f"contract/{incident.life}/{contract.investigator}", note)


def held(session: Session, incident: Incident, investigator: str) -> rules.Contract | None:
    row = session.get(Contract, (incident.id, incident.life, investigator))
    return rules.Contract.model_validate(row.terms) if row else None


def spent(session: Session, incident: Incident, investigator: str | None = None) -> Spend:
    """Returns what was spent.

    The incident pays for every request that was sent. An investigator is not charged for a provider's failure.
    """
    requests = [col(Call.kind) == "model", *([col(Call.outcome) != "failed"] if investigator else [])]
    counts = func.count().filter(col(Call.kind) == "tool"), func.count().filter(*requests)
    query = select(*counts, func.sum(Call.tokens), func.sum(Call.seconds))
    query = query.where(Call.incident_id == incident.id, Call.life == incident.life, Call.outcome != "refused")
    calls, sent, tokens, seconds = session.exec(
        query.where(Call.investigator == investigator) if investigator else query
    ).one()
    return Spend(calls=calls, requests=sent, tokens=tokens or 0, seconds=seconds or 0)


def standing(store: Store, incident_id: str, investigator: str) -> tuple[rules.Contract | None, Spend, Spend]:
    """Returns the investigator's contract, what it has spent, and what the whole incident has spent."""
    with store.read() as session:
        incident = session.get_one(Incident, incident_id)
        return held(session, incident, investigator), spent(session, incident, investigator), spent(session, incident)


def amend(
    store: Store,
    incident_id: str,
    key: str,
    investigator: str,
    asked: Amendment,
    ceiling: Spend,
    grantable: Collection[str] = (),
) -> Decision:
    """Grants or denies an amendment, and records the decision. The same key is decided only once."""
    with store.write() as session:
        incident, key = locked(session, incident_id), f"amendment/{key}"
        if event := session.exec(select(Event).where(Event.incident_id == incident_id, Event.key == key)).first():
            return Decision(granted=event.data["granted"], reason=event.data["denial"])
        decision = Decision(granted=False, reason="it holds no contract")
        if row := session.get(Contract, (incident_id, incident.life, investigator)):
            before = rules.Contract.model_validate(row.terms)
            after, decision = rules.amend(before, asked, spent(session, incident), ceiling, grantable)
            row.terms = _terms(after)
        amounts = [f"{amount:g} more {kind}" for kind, amount in asked.more.model_dump().items() if amount]
        wanted = ", ".join(filter(None, [asked.tool, *amounts])) or "nothing"
        outcome = "granted" if decision.granted else f"denied, as {decision.reason}"
        amended = events.Amended(
            **dict(asked), investigator=investigator, granted=decision.granted, denial=decision.reason
        )
        text = f"{investigator} asked for {wanted} ({asked.reason}): {outcome}"
        append(session, incident, key, amended.note("broker", text))
        return decision


def _was_denied(session: Session, incident: Incident, rival: str, tool: str, arguments: dict[str, Any]) -> bool:
    """Returns whether the investigator was denied this tool, or was refused this very call."""
    contract = held(session, incident, rival)
    theirs = (
        Call.incident_id == incident.id,
        Call.life == incident.life,
        Call.investigator == rival,
        Call.name == tool,
    )
    outcomes = {call.outcome for call in session.exec(select(Call).where(*theirs)) if call.arguments == arguments}
    return outcomes == {"refused"} or (contract is not None and tool in contract.denied)


def admit(
    store: Store,
    incident_id: str,
    call_id: str,
    investigator: str,
    tool: str,
    arguments: dict[str, Any],
    ceiling: Spend,
    heard: Sequence[str] = (),
) -> Call:
    """Grants and charges a tool call, or refuses it. The same id is decided and charged only once.

    `heard` names the rivals whose words the caller has read. One of them may have prompted this call.
    """
    with store.write() as session:
        incident = locked(session, incident_id)
        call = session.get(Call, (incident_id, call_id))
        if call and (call.investigator, call.name, call.arguments) == (investigator, tool, arguments):
            return call
        if call:  # a retry that makes a different call replaces the earlier record
            session.delete(call)
            session.flush()
        own, total = spent(session, incident, investigator), spent(session, incident)
        denied_to = [rival for rival in heard if _was_denied(session, incident, rival, tool, arguments)]
        decision = rules.admit(held(session, incident, investigator), tool, own, total, ceiling, denied_to)
        call = Call(
            incident_id=incident_id,
            id=call_id,
            life=incident.life,
            investigator=investigator,
            kind="tool",
            name=tool,
            arguments=arguments,
            outcome="running" if decision.granted else "refused",
            reason=decision.reason,
        )
        session.add(call)
        if not decision.granted:
            text = f"{investigator} was refused {tool}: {decision.reason}"
            append(
                session,
                incident,
                f"refused/{call_id}",
                events.CallRefused(call=call_id).note("broker", text),
            )
        return call


def finish(store: Store, call: Call) -> None:
    with store.write() as session:
        session.merge(call)


def of_incident(store: Store, incident_id: str) -> list[Call]:
    with store.read() as session:
        return list(session.exec(select(Call).where(Call.incident_id == incident_id).order_by(col(Call.at))))


def named(store: Store, incident_id: str, ids: Sequence[str]) -> list[Call]:
    query = select(Call).where(Call.incident_id == incident_id, col(Call.id).in_(ids)).order_by(col(Call.at))
    with store.read() as session:
        return list(session.exec(query))
