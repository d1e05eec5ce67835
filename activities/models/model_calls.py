"""One call that a model investigator made: a brokered tool, an amendment, or the call that closes its phase."""

from pydantic import ValidationError
from temporalio import activity

from activities.host import Ref, note, stored, tool
from activities.investigation.broker import brokered, ceiling
from activities.investigation.built_in import Findings, note_hypothesis
from activities.models.transcripts import Seat, enter, grantable, transcript_of
from mayday.models import prompts
from mayday.models.replies import ToolCall, loose_json, storable, with_texts
from mayday.models.reply_tools import AMEND, CLOSING, REPLY_TOOLS, AmendmentRequest, Argument, Submission, explain
from mayday.models.results import shown
from mayday.models.transcript import Answer, Attack, Outcome, Transcript, place
from mayday.rules import events
from mayday.rules.fixes.fix import Fix
from mayday.rules.investigation.contract import Amendment, Decision, Spend
from mayday.rules.investigation.debate import strike
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.value import Value, clip
from mayday.store.incident import calls
from mayday.tools.api import table
from mayday.tools.api.messages import Drafted


class ModelCall(Value):
    seat: Seat
    turn: int
    index: int
    final: bool = False  # there is no turn left in which to mend a fix


class Made(Value):
    faulty: bool = False
    outcome: Outcome | None = None


class Late(Value):
    ref: Ref
    hypotheses: tuple[Hypothesis, ...]


async def _read(seat: Seat, key: str, transcript: Transcript, call: ToolCall) -> Answer:
    known = transcript.tool(call.name)
    arguments = {name: value for name, value in call.arguments.items() if value is not None}
    if known and (unknown := sorted(arguments.keys() - known.parameters["properties"].keys())):
        # The tool server would silently ignore an unknown argument.
        names = ", ".join(known.parameters["properties"]) or "no argument"
        return Answer(text=f"Not run: {call.name} takes {names}, and not {unknown[0][:60]}.", faulty=True)
    contract, _, _ = await stored(calls.standing, seat.ref.incident, seat.investigator)
    if known and contract and call.name not in contract.tools | contract.denied:
        # To call a tool is to ask for it. If that is denied, the broker refuses the call.
        await _ask(seat, key, Amendment(reason="it called that tool", tool=call.name))
    heard = sorted({rival for phase_start in transcript.phase_starts for rival in phase_start.rivals})
    made = await brokered(
        seat.ref, f"{seat.name}-{transcript.calls_made + 1}", seat.investigator, call.name, arguments, heard
    )
    if made.outcome != "done":
        return Answer(text=f"{made.outcome.capitalize()}: {clip(made.reason, 400)}")
    return Answer(text=f"[{made.id}] {shown(made.result)}", call=made.id)


async def _ask(seat: Seat, key: str, asked: Amendment) -> Decision:
    ref, name = seat.ref, seat.investigator
    return await stored(
        calls.amend, ref.incident, f"{seat.name}/{key}", name, asked, ceiling(ref.service), grantable(seat)
    )


async def _amend(seat: Seat, key: str, transcript: Transcript, plea: AmendmentRequest) -> Answer:
    """A tool that is granted runs at once, so that asking for it costs no turn."""
    asked = Amendment(reason=plea.reason, tool=plea.tool or None, more=Spend(calls=plea.calls, tokens=plea.tokens))
    contract, _, _ = await stored(calls.standing, seat.ref.incident, seat.investigator)
    is_held = contract is not None and plea.tool in contract.tools and asked.more == Spend()
    if not is_held and not (decision := await _ask(seat, key, asked)).granted:
        return Answer(text=f"Denied: {decision.reason}.")
    added, arguments = transcript.tool(plea.tool), loose_json(plea.arguments or "{}")
    if added and isinstance(arguments, dict) and arguments.keys() >= set(added.parameters.get("required", ())):
        call = ToolCall(name=added.name, arguments=with_texts(arguments, storable))
        return await _read(seat, key, transcript, call)
    return Answer(text="Granted.")


async def _drafted(seat: Seat, transcript: Transcript, given: Submission) -> Drafted:
    if not given.fix:
        return Drafted()
    drafted = await tool(table.draft_fix, seat.ref.service, drafts=[part.draft for part in given.fix])
    if drafted.fix and (trial := transcript.phase_starts[0].refuted.get(drafted.fix.id)):
        return Drafted(problem=f"trial {trial} refuted this very fix")
    return drafted


async def _submit(model_call: ModelCall, transcript: Transcript, given: Submission) -> Answer:
    seat = model_call.seat
    drafted = await _drafted(seat, transcript, given)
    if drafted.problem:
        problem = clip(drafted.problem, 400)
        fate = f"of {seat.investigator} is dropped" if model_call.final else f"goes back to {seat.investigator}"
        await note(seat.ref, events.Unfit(), "adjudicator", f"the fix {fate}: {problem}")
        # Even on the last turn, the cause is not staked alone: that would claim that no fix is in reach.
        return Answer(text=f"Not accepted: {problem}. Mend the fix, and submit again.")
    evidence, struck = strike(given.evidence, transcript.citable)
    if transcript.citable and not evidence and not (model_call.final or transcript.was_asked_to_cite):
        return Answer(text=prompts.cite(sorted(set(transcript.citable.values()))[:12]), uncited=True)
    hypothesis = Hypothesis(
        investigator=seat.investigator,
        cause=given.cause,
        confidence=given.confidence,
        evidence=evidence,
        fix=drafted.fix,
        grounds="evidence" if evidence else None,
        layer=given.layer,
        next=tuple(given.next),
    )
    await note_hypothesis(seat.ref, seat.round, hypothesis, "hypothesis", struck, revised=seat.phase == "defend")
    return Answer(text="Staked.", outcome=Outcome(hypothesis=hypothesis))


async def _argue(seat: Seat, transcript: Transcript, given: Argument) -> Answer:
    name, (evidence, struck) = seat.investigator, strike(given.evidence, transcript.citable)
    stood_by = events.StoodBy(round=seat.round, argument=given.argument, evidence=evidence, struck=struck)
    if seat.phase == "defend":
        await note(seat.ref, stood_by, name, f"{name} holds: {given.argument}")
        return Answer(text="Noted.", outcome=Outcome())
    target = transcript.phase_starts[-1].rivals[0]
    await note(
        seat.ref, events.Attacked(target=target, **dict(stood_by)), name, f"{name} attacks {target}: {given.argument}"
    )
    attack = Attack(by=name, target=target, argument=given.argument, evidence=evidence)
    return Answer(text="Noted.", outcome=Outcome(attack=attack))


async def _answer(model_call: ModelCall, transcript: Transcript, call: ToolCall) -> Answer:
    seat, closing = model_call.seat, CLOSING[model_call.seat.phase]
    key = place(seat.phase, model_call.turn, model_call.index)
    if call.problem:
        return Answer(text=f"Not run: {call.problem}.", faulty=True)
    if call.name not in REPLY_TOOLS:
        return await _read(seat, key, transcript, call)
    if call.name not in (*closing, AMEND):
        return Answer(text=f"Not now: end with {' or '.join(closing)}.", faulty=True)
    try:
        given = REPLY_TOOLS[call.name].model_validate(call.arguments)
    except ValidationError as error:
        return Answer(text=f"Not accepted: {explain(error)}.", faulty=True)
    if isinstance(given, AmendmentRequest):
        return await _amend(seat, key, transcript, given)
    if isinstance(given, Submission):
        return await _submit(model_call, transcript, given)
    assert isinstance(given, Argument)
    return await _argue(seat, transcript, given)


@activity.defn(name="make_move")
async def run_model_call(model_call: ModelCall) -> Made:
    seat, here = model_call.seat, place(model_call.seat.phase, model_call.turn, model_call.index)
    transcript = await transcript_of(seat)
    if here in transcript.entries:
        answer = Answer.model_validate_json(transcript.entries[here])
    else:
        call = transcript.reply(place(seat.phase, model_call.turn)).calls[model_call.index]
        answer = await enter(seat, here, await _answer(model_call, transcript.before(here), call))
    return Made(faulty=answer.faulty, outcome=answer.outcome)


@activity.defn(name="refit")
async def refit(late: Late) -> Findings:
    """Fits late hypotheses to the files as they are now.

    A model that worked during a trial may have drafted its fix against files that the trial had changed.
    """

    async def rebased(fix: Fix | None) -> Fix | None:
        return fix and ((await tool(table.rebase_fix, late.ref.service, fix=fix)).fix or fix)

    return Findings(
        hypotheses=tuple([each.model_copy(update={"fix": await rebased(each.fix)}) for each in late.hypotheses])
    )
