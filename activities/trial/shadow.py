"""Trials on a copy of the service."""

from temporalio import activity

from activities.host import Ref, note, tool
from activities.incident.gate import Proposal
from activities.trial.steps import Step, note_applied, note_checked
from mayday.rules import events
from mayday.rules.fixes.fix import Fix
from mayday.rules.health import Health
from mayday.rules.value import Value
from mayday.tools.api import table
from mayday.tools.api.messages import Rehearsal, Shadowing


class Comparison(Value):
    ref: Ref
    live: Health
    trial: int | None = None  # the trial whose control this is


@activity.defn(name="shadow_parts")
async def shadow_parts(proposal: Proposal) -> Shadowing:
    return await tool(table.shadowing, proposal.ref.service, fix=proposal.fix)


@activity.defn(name="shadow_control")
async def shadow_control(order: Comparison) -> Health | None:
    """The checks of an unchanged copy, if it fails as the live service does. Any other copy can prove nothing."""
    done = await tool(table.rehearse, order.ref.service, fix=Fix())
    health = done.observed.health if done.observed else None
    aimed = {check.name for check in health.checks} if health else set()
    failing = {check.name for check in order.live.failing} & aimed
    alike = health is not None and bool(failing) and {check.name for check in health.failing} == failing
    seconds = done.observed.seconds if done.observed else 0
    event: events.Event = events.CopyCompared(usable=alike, seconds=seconds)
    if order.trial and health:
        event = events.Controlled(trial=order.trial, health=health, seconds=seconds, shadow=True)
        text = f"trial {order.trial}: on a copy without the fix, {health.summary}"
    elif alike:
        text = "a copy of the service shows the same failure"
    else:
        why = f"it does not show the same failure ({health.summary})" if health else done.applied.reason
        text = f"a copy cannot be used: {why}"
    await note(order.ref, event, "adjudicator", text)
    return health if alike else None


@activity.defn(name="shadow_trial")
async def shadow_trial(step: Step) -> Rehearsal:
    done = await tool(table.rehearse, step.ref.service, fix=step.proposal.fix)
    applied = await note_applied(step, done.applied)
    if done.observed:
        await note_checked(step, done.observed)
    return Rehearsal(applied=applied, observed=done.observed)
