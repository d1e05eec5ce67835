"""The ways in which a person ends, or takes back, an incident's work."""

import time

from temporalio import activity

from activities.host import Ref, announce, note, step_key, stored, tool
from mayday.rules.value import Value
from mayday.store.incident import incidents
from mayday.store.incident.incidents import Note
from mayday.tools.api.messages import Observed, Undone


class Dismissal(Value):
    ref: Ref
    reason: str
    answered: bool = False  # a person has read what was stuck, and closes it all the same


@activity.defn(name="dismiss")
async def dismiss(order: Dismissal) -> None:
    ref = order.ref
    incident = await stored(incidents.get, ref.incident)
    if incident is None or incident.closed_at:  # what is open on the service now belongs to a later incident
        return
    lines = (await tool(Undone, "release", ref.service, issued=time.time())).lines
    if order.answered:
        lines += (await tool(Undone, "acknowledge", ref.service, give_up=True)).lines
    health = (await tool(Observed, "observe", ref.service, until="once")).health
    text = f"dismissed: {order.reason}"
    event = Note(kind="dismissed", actor="verifier", text=text, data={"reverted": lines}, status="dismissed")
    if await stored(incidents.dismiss, ref.incident, step_key(f"dismissed/{ref.incident}"), event, [health.signature]):
        announce(ref.incident, text)


@activity.defn(name="retry_reverts")
async def retry_reverts(ref: Ref) -> Undone:
    return await tool(Undone, "acknowledge", ref.service, give_up=False)


@activity.defn(name="undo_commit")
async def undo_commit(ref: Ref) -> Undone:
    done = await tool(Undone, "undo", ref.service, incident=ref.incident, unfinished=False)
    if done.lines or done.stuck:
        await note(ref, "undone", "verifier", done.stuck or "; ".join(done.lines), stuck=done.stuck)
    return done
