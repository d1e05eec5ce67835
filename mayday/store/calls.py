"""Contracts, and the calls that are charged to them."""

from typing import Any

from sqlmodel import Session, col, func, select

from mayday.rules import contract as rules
from mayday.rules.contract import Spend
from mayday.store.connection import Store
from mayday.store.incidents import Note, append, locked
from mayday.store.tables import Call, Contract, Incident


def sign(store: Store, incident_id: str, contract: rules.Contract) -> None:
    """An investigator keeps its first contract, as amended, until a person begins the incident anew."""
    with store.write() as session:
        incident = locked(session, incident_id)
        if held(session, incident, contract.investigator):
            return
        terms = contract.model_dump(mode="json") | {"tools": sorted(contract.tools)}
        session.add(
            Contract(incident_id=incident_id, life=incident.life, investigator=contract.investigator, terms=terms)
        )
        text = f"{contract.investigator} may make {contract.limit.calls} calls to {', '.join(terms['tools'])}"
        note = Note(kind="contract", actor="broker", text=text, data=terms)
        append(session, incident, f"contract/{incident.life}/{contract.investigator}", note)


def held(session: Session, incident: Incident, investigator: str) -> rules.Contract | None:
    row = session.get(Contract, (incident.id, incident.life, investigator))
    return rules.Contract.model_validate(row.terms) if row else None


def spent(session: Session, incident: Incident, investigator: str | None = None) -> Spend:
    """Tool calls, and the tokens and time of calls of both kinds."""
    query = select(func.count().filter(col(Call.kind) == "tool"), func.sum(Call.tokens), func.sum(Call.seconds))
    query = query.where(Call.incident_id == incident.id, Call.life == incident.life, Call.outcome != "refused")
    calls, tokens, seconds = session.exec(
        query.where(Call.investigator == investigator) if investigator else query
    ).one()
    return Spend(calls=calls, tokens=tokens or 0, seconds=seconds or 0)


def admit(
    store: Store,
    incident_id: str,
    call_id: str,
    investigator: str,
    tool: str,
    arguments: dict[str, Any],
    ceiling: Spend,
) -> Call:
    """Grants and charges a tool call, or refuses it. The same id is decided, and charged, once."""
    with store.write() as session:
        incident = locked(session, incident_id)
        call = session.get(Call, (incident_id, call_id))
        if call and (call.investigator, call.name, call.arguments) == (investigator, tool, arguments):
            return call
        if call:  # a retry that went another way takes its predecessor's place
            session.delete(call)
            session.flush()
        own, total = spent(session, incident, investigator), spent(session, incident)
        decision = rules.admit(held(session, incident, investigator), tool, own, total, ceiling)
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
                Note(kind="refused", actor="broker", text=text, data={"call": call_id}),
            )
        return call


def finish(store: Store, call: Call) -> None:
    with store.write() as session:
        session.merge(call)


def of_incident(store: Store, incident_id: str) -> list[Call]:
    with store.read() as session:
        return list(session.exec(select(Call).where(Call.incident_id == incident_id).order_by(col(Call.at))))
