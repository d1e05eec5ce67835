"""A person's answer to an incident, from the terminal."""

import asyncio
import contextlib
import sys
from typing import Any

import click

from cli.output import report, say, say_diff
from cli.record import Record
from mayday.errors import UsageError
from mayday.plain import one_line
from mayday.store import views
from mayday.store.incident import approvals, incidents
from mayday.store.tables import Incident
from temporal_client import answers
from temporal_client.connection import connect

LONGEST_REASON = 2000


def _checked(text: str) -> str:
    if len(text) > LONGEST_REASON:
        raise UsageError(f"a reason or a hint has at most {LONGEST_REASON} characters")
    return text.encode(errors="replace").decode()


def say_approval(approval: dict[str, Any], err: bool = False) -> None:
    risk, rejected = approval.get("risk") or {}, approval.get("rejected_before")
    facts = [
        ("Approval", approval["id"]),
        ("Fix", f"{approval.get('fix')}, by {approval.get('investigator')}"),
        ("Cause", approval.get("cause")),
        ("Trial", approval.get("verdict") or "not tried yet: approving allows its trial and, if it heals, its commit"),
        ("Asked as", "; ".join(approval.get("gate", {}).get("reasons", ()))),
        ("Risk", risk and f"{risk.get('score')}: {'; '.join(map(str, risk.get('reasons', ())))}"),
        *(("Objection", objection) for objection in approval.get("objections") or ()),
        ("Rejected", rejected and f"before, by {rejected['by']}: {rejected['reason'] or 'no reason was given'}"),
        ("Warning", approval.get("irreversible") and "it cannot be undone"),
    ]
    say("\n".join(f"{name + ':':<11}{one_line(value)}" for name, value in facts if value) + "\n", err)
    say_diff(approval["diff"], err)


def decide(
    record: Record, name: str, approve: bool, *, expected: str | None, yes: bool, by: str, reason: str, as_json: bool
) -> None:
    """The decision is for the approval that was shown, even if another has taken its place during the question."""
    reason, incident = _checked(reason), record.incident(name)
    approval = views.incident_views(record.store, [incident])[0]["approval"]
    if approval is None:
        raise UsageError(f"{incident.id} waits for no approval: it is {incident.status}")
    if expected not in (None, approval["id"]):
        raise UsageError(f"{expected} is not the open approval; `mayday show {incident.id}` shows the one that is")
    say_approval(approval, err=as_json)
    verb = "Approve" if approve else "Reject"
    if not (yes or expected or click.confirm(f"\n{verb} this fix?", err=True)):
        say("Nothing was decided.", err=True)
        sys.exit(1)
    decision = (incident.id, approval["id"], approve, by, reason)

    async def send() -> bool:
        with contextlib.suppress(UsageError):
            return await answers.decide(record.store, await connect(record.state, lazy=True), *decision)
        return approvals.decide(record.store, *decision)  # Temporal's address is unknown; the Watchman passes it on

    if not asyncio.run(send()):
        raise UsageError("that approval was decided or withdrawn meanwhile, so your answer was not taken")
    done = "approved" if approve else "rejected"
    data = {"incident": incident.id, "approval": approval["id"], "decision": done, "by": by}
    report(as_json, data, f"{incident.id}: {done} by {by}{_idle_note(record, incident.service)}")


def answer(record: Record, name: str, choice: str, by: str, hint: str, as_json: bool) -> None:
    incident = record.incident(name)
    words = (incident.id, choice, by, _checked(hint))

    async def send() -> bool:
        with contextlib.suppress(UsageError):
            return await answers.answer(record.store, await connect(record.state, lazy=True), *words)
        return incidents.answer(record.store, *words)

    if not asyncio.run(send()):
        why = "it has been answered already" if incident.answer else f"it is {incident.status}"
        raise UsageError(f"only an incident that is inconclusive or needs attention takes `{choice}`, and {why}")
    data = {"incident": incident.id, "answer": choice, "by": by}
    report(as_json, data, f"{incident.id}: {by} asked to {choice}{_idle_note(record, incident.service)}")


def take_over(record: Record, name: str, by: str) -> Incident:
    incident = record.incident(name)

    async def send() -> bool:
        with contextlib.suppress(UsageError):
            return await answers.take_over(record.store, await connect(record.state, lazy=True), incident.id, by)
        return incidents.take_over(record.store, incident.id, by)

    if not asyncio.run(send()):
        raise UsageError(f"{incident.id} is closed; `mayday pause {incident.service}` keeps Mayday off the service")
    return incident


def _idle_note(record: Record, service: str) -> str:
    idle = any(row.late for row in record.services() if row.name == service)
    return "; Mayday is not patrolling now, and will act on this when it runs again" if idle else ""


def patrol_now(record: Record, names: list[str]) -> None:
    async def send() -> None:
        client = await connect(record.state, lazy=True)
        await asyncio.gather(*(answers.patrol_now(client, name) for name in names))

    with contextlib.suppress(UsageError):  # the next patrol will do
        asyncio.run(send())
