"""One model call of a model investigator."""

from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from activities.host import stored
from activities.investigation.broker import ceiling
from activities.models.completion import Completion
from activities.models.transcripts import Seat, enter, transcript_of
from mayday.models import prompts
from mayday.models.reply_tools import AMEND, CLOSING, SPECS
from mayday.models.transcript import Transcript, place
from mayday.models.window import Prompt
from mayday.rules.investigation.contract import Contract, Spend
from mayday.rules.value import Value
from mayday.store.incident import calls

SPARE_TOKENS = 3000  # enough for two replies and a tool's result between them


class ModelTurn(Value):
    seat: Seat
    number: int
    last: bool = False


class Said(Value):
    answered: bool
    calls: int = 0


async def _retry_later(seconds: float) -> None:
    """Leaves the wait to Temporal. The next attempt finds the failed request on record, and goes on from there."""
    delay = timedelta(seconds=max(seconds, 0.01))
    raise ApplicationError("the model is asked again", next_retry_delay=delay, category=ApplicationErrorCategory.BENIGN)


def _prompt(turn: ModelTurn, transcript: Transcript, contract: Contract, own: Spend, total: Spend) -> Prompt:
    phase_start, closing, most = transcript.phase_starts[0], CLOSING[turn.seat.phase], ceiling(turn.seat.ref.service)
    first = (turn.seat.phase, turn.number) == ("investigate", 1)
    held = [tool for tool in phase_start.tools if tool.name in (phase_start.at_first if first else contract.tools)]
    messages = transcript.messages()
    prompt = Prompt(messages, (*held, *(SPECS[name] for name in (*closing, AMEND))))
    requests = min(contract.limit.requests - own.requests, most.requests - total.requests)
    tokens = min(contract.limit.tokens - own.tokens, most.tokens - total.tokens)
    if not turn.last and requests > 1 and tokens > 2 * prompt.tokens + SPARE_TOKENS:
        if not first:  # the instructions give the turns of the investigation, and a debate has fewer
            messages[-1]["content"] += f"\n\n{prompts.turns_left(min(requests, turn.seat.turns - turn.number + 1))}"
        return prompt
    # Added to the last message: some chat templates refuse a user's message after a tool's.
    messages[-1]["content"] += f"\n\n{prompts.close_now(closing)}"
    return Prompt(messages, tuple(SPECS[name] for name in closing))


@activity.defn(name="ask_model")
async def ask_model(turn: ModelTurn) -> Said:
    seat, here = turn.seat, place(turn.seat.phase, turn.number)
    transcript = await transcript_of(seat)
    if here in transcript.entries:
        return Said(answered=True, calls=len(transcript.reply(here).calls))
    contract, own, total = await stored(calls.standing, seat.ref.incident, seat.investigator)
    if contract is None:
        return Said(answered=False)
    prompt = _prompt(turn, transcript.before(here), contract, own, total)
    topic = f"{seat.name}-{seat.phase}-{turn.number}"
    reply = await Completion(seat.ref, seat.investigator, topic, prompt, contract.limit.seconds, _retry_later).reply()
    return Said(answered=True, calls=len((await enter(seat, here, reply)).calls)) if reply else Said(answered=False)
