"""Makes and revises an incident's diagnosis, and tells people of it."""

import asyncio

from temporalio import activity

from activities.host import Ref, announce, note_once, step_key, stored, tool
from activities.incident.notice import post
from mayday.rules import events
from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.diagnosis.revision import after_giving_up
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.value import Value, short_hash
from mayday.store import services
from mayday.store.incident import diagnoses, incidents, notices
from mayday.tools.api import table
from mayday.tools.api.messages import Diagnosed

GRACE_POLL_SECONDS = 0.5


class GivingUp(Value):
    ref: Ref
    reason: str
    findings: tuple[Hypothesis, ...] = ()  # those with no fix
    edits_refuted: bool = False


async def revise(ref: Ref, diagnosis: Diagnosis) -> None:
    before = await stored(diagnoses.revise, ref.incident, step_key("diagnosis"), diagnosis)
    if before is None or before.cause != diagnosis.cause:
        announce(ref.incident, f"diagnosis ({diagnosis.layer}): {diagnosis.summary}")
        for line in [f"error: {diagnosis.error}"] * bool(diagnosis.error) + [
            f"next: {step}" for step in diagnosis.next
        ]:
            announce(ref.incident, line)


@activity.defn(name="diagnose")
async def diagnose(ref: Ref) -> Diagnosed:
    """The first diagnosis goes out as the notice `opened`, and one with another layer as the notice `diagnosis`."""
    found = await tool(table.diagnose, ref.service)
    incident = await stored(incidents.get, ref.incident)
    if incident is None or incident.closed_at:
        return found
    before, fresh = diagnoses.of(incident), found.diagnosis
    if before is None and found.health.healthy:
        fresh = fresh.model_copy(
            update={"summary": f"Every check passes now. The incident opened with: {incident.summary}."}
        )
    # A model's finding and a proof stand until the probes find something else, and a recovery explains nothing.
    outranked = before is not None and before.basis != "findings" and before.found == fresh.found
    if before is None or not (outranked or found.health.healthy):
        await revise(ref, fresh)
    is_retry = activity.info().attempt > 1  # the attempt before may have died between the record and the notice
    if before is None and await stored(notices.is_drafted, ref.incident, short_hash(f"{ref.incident}/opened")):
        await post(ref, "diagnosis", f"{ref.incident}/diagnosis")  # the Watchman did not wait for it
    elif before is None or is_retry:
        await post(ref, "opened", f"{ref.incident}/opened")
    elif before.layer != fresh.layer and not (outranked or found.health.healthy):
        await post(ref, "diagnosis", step_key("diagnosis"))
    return found


@activity.defn(name="wait_out_grace")
async def wait_out_grace(ref: Ref) -> None:
    """Returns when the service answers, crashes, or has had its grace."""
    while (left := await tool(table.grace_left, ref.service)).seconds > 0:
        if (await stored(services.standing, ref.service)).taken_by:
            return
        text = f"waiting: the service is {left.state}, so Mayday leaves it alone for up to {left.seconds:.0f} s"
        await note_once(ref, left.state, events.GraceGiven(state=left.state, seconds=left.seconds), "dispatcher", text)
        await asyncio.sleep(min(left.seconds, GRACE_POLL_SECONDS))


@activity.defn(name="explain_giving_up")
async def explain_giving_up(order: GivingUp) -> str:
    """Returns the incident's reason: first the cause, and then what Mayday did."""
    ref = order.ref
    sentences = [f"{order.reason[0].upper()}{order.reason[1:].rstrip('.')}."]
    if diagnosis := diagnoses.of(await stored(incidents.get, ref.incident)):
        diagnosis = after_giving_up(diagnosis, list(order.findings), order.edits_refuted)
        await revise(ref, diagnosis)
        sentences.insert(0, diagnosis.summary)
    harm = diagnoses.harm_of(await stored(incidents.events, ref.incident))
    return " ".join([*sentences, harm.text] if harm.restarts or harm.seconds else sentences)
