"""The activities by which a person dismisses an incident or undoes its fix."""

import contextlib

from temporalio import activity

from activities.host import Ref, announce, step_key, stored, tool
from activities.incident.dispatch import health_now, revert_leftovers
from activities.incident.recovery import is_another
from mayday.rules import events
from mayday.rules.value import Value
from mayday.store.incident import incidents, recovering, undoing
from mayday.tools.api import table
from mayday.tools.api.client import ToolRefused
from mayday.tools.api.messages import Undone


class Dismissal(Value):
    ref: Ref
    reason: str
    answered: bool = False  # a person has read what was stuck, and closes it all the same


@activity.defn(name="dismiss")
async def dismiss(order: Dismissal) -> None:
    """Only a person's answer in the store closes the incident. After a cancellation, the Watchman tells people."""
    incident = await stored(incidents.get, order.ref.incident)
    if incident and incident.answer == "dismiss":
        await close(order)
    else:
        await revert_leftovers(order.ref)


async def close(order: Dismissal) -> None:
    """A tool that fails does not keep a person from closing the incident. A trial's lease still reverts it."""
    ref = order.ref
    incident = await stored(incidents.get, ref.incident)
    if incident is None or incident.closed_at:  # what is open on the service now belongs to a later incident
        return
    lines: tuple[str, ...] = ()
    with contextlib.suppress(ToolRefused):
        lines += await revert_leftovers(ref)
        if order.answered:
            lines += (await tool(table.acknowledge, ref.service, give_up=True)).lines
    health = await health_now(ref)
    has_ended = health.healthy or (await stored(recovering.has_passed, ref.incident) and await is_another(ref, health))
    muted = [] if has_ended else [incident.signature, health.signature]
    text = f"dismissed: {order.reason}"
    event = events.Dismissed(reverted=lines).note("verifier", text, "dismissed")
    if await stored(incidents.dismiss, ref.incident, step_key(f"dismissed/{ref.incident}"), event, muted):
        announce(ref.incident, text)


@activity.defn(name="retry_reverts")
async def retry_reverts(ref: Ref) -> Undone:
    return await tool(table.acknowledge, ref.service, give_up=False)


@activity.defn(name="undo_commit")
async def undo_commit(ref: Ref) -> Undone:
    """Anyone who can reach Temporal can start the workflow, so the request must be in the store."""
    if not await stored(undoing.is_requested, ref.incident, ref.service):
        return Undone()
    done = await tool(table.undo, ref.service, incident=ref.incident, unfinished=False)
    await stored(undoing.record, ref.incident, "verifier", done)
    announce(ref.incident, done.stuck or "; ".join(done.lines) or "nothing was left to undo")
    return done
