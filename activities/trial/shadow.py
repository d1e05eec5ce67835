"""Trials on a copy of the service."""

from functools import partial

from temporalio import activity

from activities.host import Ref, note, tool
from activities.incident.gate import Proposal
from activities.trial.steps import Step, note_applied, note_checked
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
    said = partial(note, order.ref, seconds=done.observed.seconds if done.observed else 0)
    if order.trial and health:
        text = f"trial {order.trial}: on a copy without the fix, {health.summary}"
        await said("control", "adjudicator", text, trial=order.trial, health=health, shadow=True)
    elif alike:
        await said("shadow", "adjudicator", "a copy of the service shows the same failure", usable=True)
    else:
        why = f"it does not show the same failure ({health.summary})" if health else done.applied.reason
        await said("shadow", "adjudicator", f"a copy cannot be used: {why}", usable=False)
    return health if alike else None


@activity.defn(name="shadow_trial")
async def shadow_trial(step: Step) -> Rehearsal:
    done = await tool(table.rehearse, step.ref.service, fix=step.proposal.fix)
    applied = await note_applied(step, done.applied)
    if done.observed:
        await note_checked(step, done.observed)
    return Rehearsal(applied=applied, observed=done.observed)
