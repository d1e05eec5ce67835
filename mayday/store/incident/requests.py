"""Requests to models. Each is a call on record, and is charged before it is sent."""

from typing import Any

from sqlmodel import col, select

from mayday.rules import events
from mayday.rules.investigation import contract as rules
from mayday.rules.investigation.contract import Spend
from mayday.store.connection import Store
from mayday.store.incident.calls import held, spent
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import Call, Incident


def so_far(store: Store, incident_id: str) -> tuple[int, list[Call]]:
    """Returns the number of the incident's current life, and the model requests of all its lives."""
    with store.read() as session:
        query = select(Call).where(Call.incident_id == incident_id, Call.kind == "model").order_by(col(Call.at))
        return session.get_one(Incident, incident_id).life, list(session.exec(query))


def admit(
    store: Store,
    incident_id: str,
    call_id: str,
    role: str,
    model: str,
    about: dict[str, Any],
    tokens: int,
    ceiling: Spend,
    left_today: int | None = None,
) -> Call | None:
    """Charges the most that a request can cost, or refuses it. Returns None if another attempt has taken this id."""
    with store.write() as session:
        incident = locked(session, incident_id)
        if session.get(Call, (incident_id, call_id)):
            return None
        own, total = spent(session, incident, role), spent(session, incident)
        decision = rules.admit_request(held(session, incident, role), tokens, own, total, ceiling, left_today)
        call = Call(
            incident_id=incident_id,
            id=call_id,
            life=incident.life,
            investigator=role,
            kind="model",
            name=model,
            arguments=about,
            outcome="running" if decision.granted else "refused",
            reason=decision.reason,
            tokens=tokens if decision.granted else 0,
        )
        session.add(call)
        if not decision.granted:
            text = f"{role} was refused a request to {model}: {decision.reason}"
            note = events.CallRefused(call=call_id).note("broker", text)
            append(session, incident, f"refused/{call_id}", note)
        return call
