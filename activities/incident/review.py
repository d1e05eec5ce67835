"""The Reviewer, who proposes no fix. It holds the author's claim against the real diff and the calls that ran."""

from collections.abc import Sequence
from typing import Any, Literal, cast

from pydantic import AliasChoices, BaseModel, Field
from temporalio import activity

from activities.host import Ref, host, note_once, stored, tool
from activities.incident.gate import Proposal
from activities.investigation.broker import brokered, ceiling
from activities.models.asking import ask
from activities.models.citations import cited, failure_of, room_for
from mayday.config.model import Role
from mayday.investigators import BUILT_IN
from mayday.models import exhibits, roles
from mayday.rules import events
from mayday.rules.approval.assessment import Assessment
from mayday.rules.approval.review import Objection, closes
from mayday.rules.investigation.contract import Amendment
from mayday.rules.value import Value, clip, short_hash
from mayday.store.incident import calls, incidents
from mayday.store.tables import Call
from mayday.tools.api import table

QUOTED_CALLS = 8
REVIEWER = (
    "You proposed nothing. Object only if the diff could make the checks pass without curing the failure, or does "
    "harm beside it: a raised timeout, a swallowed error, a removed login, a hard-coded answer, or a value that "
    "nothing bears out. The claimed cause is its author's word. The evidence is what the tools returned."
)
AUTHOR = "The Reviewer objects to your fix. Accept that, or refuse with one measurement. Words alone close nothing."


class Hearing(Value):
    proposal: Proposal
    assessment: Assessment = Field(validation_alias=AliasChoices("assessment", "seen"))  # format 1 stored `seen`


class Review(BaseModel):
    """Your review of the diff."""

    objects: bool
    objection: str = Field("", description="What the fix may hide or break, in one sentence.")
    experiment: str = Field("", description="The experiment that would tell.")


class Rebuttal(BaseModel):
    """Your answer to the objection."""

    measure: Literal["nothing", "runbook_search", "snapshot_diff"] = Field(description="`nothing` accepts it.")
    query: str = Field("", description="For runbook_search: the words to look up.")
    back: int = Field(0, ge=0, le=30, description="For snapshot_diff: which healthy state, from 0 for the latest.")


@activity.defn(name="review")
async def review(hearing: Hearing) -> Assessment:
    proposal, assessment = hearing.proposal, hearing.assessment
    ref, fix = proposal.ref, proposal.fix.summary
    incident = await stored(incidents.get, ref.incident)
    assert incident
    key = f"{incident.life}/{proposal.fix.id}"
    made = await stored(calls.of_incident, ref.incident)
    executed = [call for call in made if call.kind == "tool" and call.outcome == "done" and call.life == incident.life]
    own = [call for call in executed if call.investigator == proposal.investigator and "rebuts" not in call.id]
    raised = [*assessment.objections, *(await _opinion(proposal, own) if assessment.model_reviews else [])]
    still_open = []
    for objection in raised:
        topic = short_hash(key, objection.claim)[:8]
        text = f"the Reviewer objects: {objection.claim}"
        await note_once(ref, topic, events.Objected(fix=fix, experiment=objection.experiment), "reviewer", text)
        if not await _rebutted(proposal, objection, own, topic):
            still_open.append(objection)
    if raised:
        count = f"{len(still_open)} of {len(raised)} objections"
        text = f"{count} stay open, so a person decides" if still_open else "measurements closed every objection"
        await note_once(
            ref, f"{key}/{len(still_open)}", events.Reviewed(fix=fix, open=bool(still_open)), "reviewer", text
        )
    return assessment.after_review(still_open)


async def _citations(proposal: Proposal) -> list[str]:
    """Returns the calls that were cited for this cause. The record has them, because a proposal carries none."""
    staked = [event for event in await stored(incidents.events, proposal.ref.incident) if event.kind == "hypothesis"]
    return [call for event in staked if event.data.get("cause") == proposal.cause for call in event.data["evidence"]]


async def _opinion(proposal: Proposal, executed: Sequence[Call]) -> list[Objection]:
    ref = proposal.ref
    diff = (await tool(table.preview, ref.service, fix=proposal.fix)).diff
    failure = await failure_of(ref)
    looks_for = [f"{check.name}: {check.contains}" for check in host().service(ref.service).check if check.contains]
    shown = await cited(ref, [*await _citations(proposal), *(call.id for call in executed[-QUOTED_CALLS:])])
    sections = {
        "The failure": failure,
        "Texts that the checks look for": "\n".join(looks_for),
        "The cause that its author claims": proposal.cause,
        "The evidence that its author cites or fetched": exhibits.evidence(
            shown, room_for("reviewer"), diff, proposal.cause, failure
        ),
        "The diff": diff,
    }
    question = "\n\n".join(f"{title}:\n{body}" for title, body in sections.items() if body)
    opinion = await ask(ref, "reviewer", REVIEWER, question, Review) if diff else None
    if opinion is None or not opinion.objects or not opinion.objection.strip():
        return []
    claim, experiment = (clip(" ".join(text.split()), 400) for text in (opinion.objection, opinion.experiment))
    return [Objection(kind="model", claim=claim.rstrip("."), experiment=experiment)]


async def _rebutted(proposal: Proposal, objection: Objection, executed: Sequence[Call], topic: str) -> bool:
    ref, author = proposal.ref, proposal.investigator
    call = next((call for call in executed if closes(objection, call.name, call.result)), None)
    if call is None and (chosen := await _chosen(proposal, objection)):
        await _equip(ref, author, chosen[0], topic)
        call = await brokered(ref, f"{author}-rebuts-{topic}", author, *chosen)
    if call is None:
        return False
    closed = call.outcome == "done" and closes(objection, call.name, call.result)
    outcome = "answers it" if closed else "does not answer it" if call.outcome == "done" else f"was {call.outcome}"
    text = f"{author} refuses the objection with {call.name}, which {outcome}"
    await note_once(ref, topic, events.Rebutted(evidence=(call.id,), closed=closed), author, text)
    return closed


async def _equip(ref: Ref, author: str, name: str, topic: str) -> None:
    """Asks for the tool on the author's behalf, if the author lacks it.

    If that is denied, the broker refuses the call.
    """
    contract, _, _ = await stored(calls.standing, ref.incident, author)
    if contract and name not in contract.tools and author in roles.SPECIALISTS:
        asked = Amendment(reason="to answer the Reviewer", tool=name)
        grantable = roles.grantable(author, host().config.current, host().service(ref.service))
        await stored(calls.amend, ref.incident, f"rebuttal/{topic}", author, asked, ceiling(ref.service), grantable)


async def _chosen(proposal: Proposal, objection: Objection) -> tuple[str, dict[str, Any]] | None:
    """Returns the tool call with which the author answers an objection, if there is one.

    A model picks its own call. A built-in author runs the one that the objection asks for, if it holds the tool.
    """
    author, asked = proposal.investigator, objection.measurement
    if asked is None:
        return None
    if author not in roles.SPECIALISTS:
        return asked if author in BUILT_IN and asked[0] in BUILT_IN[author].tools else None
    question = f"Your fix: {proposal.fix.summary}\nThe objection: {objection.claim}.\n{objection.experiment}"
    answer = await ask(proposal.ref, cast(Role, author), AUTHOR, question, Rebuttal)
    if answer is None or answer.measure == "nothing":
        return None
    if answer.measure == "snapshot_diff":
        return answer.measure, {"back": answer.back}
    return answer.measure, {"query": answer.query[:200] or objection.subject}
