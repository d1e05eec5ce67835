"""The steps of a trial and of a commit: apply, check, revert, soak and keep. Each is safe to run twice."""

import asyncio
import contextlib
import time

from temporalio import activity
from temporalio.exceptions import ApplicationError

from activities.delivery.steps import record_drift
from activities.host import Ref, announce, host, note, stored, tool
from activities.incident.gate import Proposal, revise_after_proof
from activities.incident.notice import post
from activities.trial.holding import Held, hold
from activities.trial.permits import is_permitted
from mayday.rules import events
from mayday.rules.health import Health
from mayday.rules.value import Value, short_hash
from mayday.store import services
from mayday.store.incident import approvals, incidents
from mayday.store.incident.review import opening_health
from mayday.tools.api import table
from mayday.tools.api.messages import Applied, Observed, Order, Reverted, Until

TAKE_OVER_POLL_SECONDS = 0.5


class Grant(Value):
    approval: str
    user: str  # the one commit that it serves
    result: str | None = None  # what the person was shown: mayday.toml may give an action another command since


class Step(Value):
    proposal: Proposal
    op: str
    trial: int | None = None  # None for the commit of a fix that has had its trial
    commit: bool = False
    state: str | None = None
    once: str | None = None
    grant: Grant | None = None
    shadow: bool = False

    @property
    def ref(self) -> Ref:
        return self.proposal.ref

    @property
    def digest(self) -> str:
        return short_hash(self.model_dump_json())

    @property
    def label(self) -> str:
        return f"trial {self.trial}{' on a copy' if self.shadow else ''}" if self.trial else "commit"


@activity.defn(name="apply")
async def apply(step: Step) -> Applied:
    ref, fix, issued = step.ref, step.proposal.fix, time.time()
    if not await is_permitted(ref, step.digest):
        return Applied(outcome="lapsed", reason="the store holds no permit for this trial")
    order = Order(
        incident=ref.incident, fix=fix, issued=issued, **step.model_dump(include={"op", "commit", "state", "once"})
    )
    # The slow part comes first, so that a pause is seen as late as can be.
    confirmed = await tool(table.confirm, ref.service, order=order)
    standing = await stored(services.standing, ref.service)
    if standing.incident != ref.incident:
        return Applied(outcome="lapsed", reason="the incident is closed")
    if standing.paused or standing.taken_by:
        return Applied(outcome="paused")
    if grant := step.grant:
        if not await stored(approvals.use, grant.approval, ref.incident, fix.id, grant.user):
            return Applied(outcome="refused", reason="the store holds no approval of this exact fix")
        order = order.model_copy(update={"approved": True, "result": grant.result})
    if not confirmed.health.healthy:
        await _tell_of_first_write(ref)
    applied = await tool(table.apply, ref.service, order=order)
    return await note_applied(step, applied.model_copy(update={"seconds": applied.seconds + confirmed.seconds}))


async def _tell_of_first_write(ref: Ref) -> None:
    """A notice must never hold up a fix, so one that Temporal does not take is dropped."""
    if host().config.current.notify:
        applied = [event for event in await stored(incidents.events, ref.incident) if event.kind == "applied"]
        if all(event.data.get("shadow") for event in applied):
            with contextlib.suppress(ApplicationError):
                await post(ref, "first_write", f"{ref.incident}/first_write")


async def note_applied(step: Step, applied: Applied) -> Applied:
    ref, fix = step.ref, step.proposal.fix
    if applied.diff:
        await note(
            ref,
            events.FixApplied(
                trial=step.trial,
                commit=step.commit,
                shadow=step.shadow,
                fix=fix.summary,
                investigator=step.proposal.investigator,
                **dict(applied),
            ),
            "adjudicator" if step.trial else "verifier",
            f"{step.label}: {fix.summary}",
        )
    return applied.model_copy(update={"diff": ""})  # it is on record, and too large for a history


@activity.defn(name="check")
async def check(step: Step) -> Observed:
    return await _checked(step, "passing")


@activity.defn(name="check_once")
async def check_once(step: Step) -> Observed:
    """After a reload or an action that failed: there is nothing to wait for, but the checks are evidence."""
    return await _checked(step, "once")


async def _checked(step: Step, until: Until) -> Observed:
    """A check may wait for minutes, and a person who takes over must not. The trial is then void."""
    checking = asyncio.create_task(tool(table.tend_operation, step.ref.service, op=step.op, until=until))
    try:
        while not (await asyncio.wait([checking], timeout=TAKE_OVER_POLL_SECONDS))[0]:
            if (await stored(services.standing, step.ref.service)).taken_by:
                failing = await stored(opening_health, step.ref.incident)
                return Observed(health=failing or Health(checks=(), at=time.time()), in_place=False)
    finally:
        checking.cancel()
    observed = checking.result()
    await note_checked(step, observed)
    return observed


async def note_checked(step: Step, observed: Observed) -> None:
    text = f"{step.label}: with the fix, {observed.health.summary}"
    await note(
        step.ref,
        events.Checked(
            trial=step.trial, health=observed.health, seconds=observed.seconds, harm_seconds=observed.harm_seconds
        ),
        "adjudicator",
        text,
    )


@activity.defn(name="revert")
async def revert(step: Step) -> Reverted:
    if not await is_permitted(step.ref, step.digest):
        return Reverted()
    done = await tool(table.revert, step.ref.service, op=step.op)
    if done.wrote:
        kept = f", keeping somebody's edit to {', '.join(done.edited)}" if done.edited else ""
        text = f"{step.label}: the revert failed" if done.stuck else f"{step.label}: reverted{kept}"
        await note(step.ref, events.FixReverted(trial=step.trial, **dict(done)), "adjudicator", text)
    return done


@activity.defn(name="control")
async def control(step: Step) -> Health:
    observed = await tool(table.control, step.ref.service, op=step.op)
    text = f"{step.label}: without the fix, {observed.health.summary}"
    await note(
        step.ref,
        events.Controlled(trial=step.trial, health=observed.health, seconds=observed.seconds),
        "adjudicator",
        text,
    )
    return observed.health


@activity.defn(name="soak")
async def soak(step: Step) -> Held:
    return await hold(step.ref.service, host().service(step.ref.service).policy.soak, step.op)


@activity.defn(name="keep")
async def keep(step: Step) -> bool:
    kept = await tool(table.keep, step.ref.service, op=step.op)
    if kept.problem:
        announce(step.ref.incident, f"the fix has held and stays in place, but {kept.problem}; Mayday keeps trying")
    while kept.problem:
        await asyncio.sleep(1)
        kept = await tool(table.keep, step.ref.service, op=step.op)
    if kept.kept:
        fix = step.proposal.fix.summary
        event = events.FixKept(
            fix=fix,
            investigator=step.proposal.investigator,
            cause=step.proposal.cause,
            diff=kept.diff,
            patch=kept.patch,
            undoable=kept.undoable,
        )
        await revise_after_proof(step.proposal, kept=True)
        await note(step.ref, event, "verifier", f"kept: {fix}")
        await record_drift(step.ref, step.op)
    return kept.kept
