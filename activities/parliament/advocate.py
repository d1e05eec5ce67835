"""A model argues for an incident that was made to wait. The argument follows the ruling, and affects no decision."""

import contextlib
from datetime import timedelta

from pydantic import BaseModel, Field
from temporalio import activity
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from activities.host import Ref, host, note, stored
from activities.models.asking import ask
from mayday.models.chain import chain
from mayday.rules import events
from mayday.rules.value import Value, clip
from mayday.store.incident import incidents
from mayday.store.parliament import rulings

ADVOCATE = "advocate"  # histories store this name, so it must not change
QUOTED_DECISIONS = 20
INSTRUCTIONS = (
    "Incidents compete for trial slots and restarts, and plain code has ruled. You cannot change the ruling."
    " Tell the operator, in at most two sentences, the best case for letting the waiting service go sooner."
)


class Plea(Value):
    ref: Ref
    ruling: str


class Advocacy(BaseModel):
    """Your argument."""

    argument: str = Field(description="At most two sentences, from the facts given.")


async def invite(ref: Ref, ruling: str) -> None:
    """Starts the advocate, once for each incident. It needs `when = "always"` or a model for the `parliament` role."""
    config = host().config.current
    if not chain(config, "parliament") or not (config.model.when == "always" or "parliament" in config.model.roles):
        return
    with contextlib.suppress(WorkflowAlreadyStartedError, RPCError):
        await activity.client().start_workflow(
            ADVOCATE,
            Plea(ref=ref, ruling=ruling),
            id=f"{ADVOCATE}-{ref.incident}",
            task_queue=activity.info().task_queue,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            rpc_timeout=timedelta(seconds=1),
        )


@activity.defn(name="argue")
async def argue(plea: Plea) -> None:
    entry, incident = await stored(rulings.get, plea.ruling), await stored(incidents.get, plea.ref.incident)
    if entry is None or incident is None:
        return
    own_first = sorted(entry.outcome.decisions, key=lambda decision: decision.incident != incident.id)
    lines = [f"The waiting service is {incident.service}. Its failure: {incident.summary}"]
    lines += [
        f"{each.service}: {each.verdict} ({each.reason}); {'; '.join(argument.text for argument in each.debate)}"
        for each in own_first[:QUOTED_DECISIONS]
    ]
    opinion = await ask(plea.ref, "parliament", INSTRUCTIONS, "\n".join(lines), Advocacy)
    if opinion and opinion.argument.strip():
        text = f"a model argues, without a vote: {clip(opinion.argument.strip(), 500)}"
        await note(plea.ref, events.Argued(ruling=plea.ruling), "parliament", text)
