"""Opens a phase for a model investigator: its contract, its tools, and what it is told."""

from collections.abc import Sequence

from temporalio import activity

from activities.host import host, note, stored, tool
from activities.investigation.broker import ceiling
from activities.models.citations import cited, claim_of
from activities.models.completion import redacted
from activities.models.transcripts import Seat, enter, grantable
from mayday.models import prompts, roles
from mayday.models.briefing import briefing
from mayday.models.exhibits import passages
from mayday.models.reply_tools import AMEND, SPECS, SUBMIT
from mayday.models.schemas import ToolSpec, spec
from mayday.models.transcript import Attack, PhaseStart, place
from mayday.models.window import Prompt
from mayday.rules import events
from mayday.rules.investigation.contract import EXTERNAL, MOST_ADDED_TOOLS, Amendment, Contract, Spend
from mayday.rules.investigation.hypothesis import Brief, Hypothesis
from mayday.rules.value import Value
from mayday.store.incident import calls, incidents
from mayday.tools.api import table

FIRST_REQUEST = 5700  # characters; the model's name and the request's other keys bring it near 6,000
LEAST_BRIEF = 1200
TOKENS_A_TURN = 4000
DEBATE_ROOM = 2400  # characters for a rival's evidence, which must fit beside the debater's own


class PhaseTask(Value):
    seat: Seat
    brief: Brief | None = None  # given when the phase is to investigate
    rival: Hypothesis | None = None  # given when the phase is to attack
    attacks: tuple[Attack, ...] = ()  # given when the phase is to defend


class Opened(Value):
    turns: int  # 0 if the investigator's contract allows no more requests


async def _renew(seat: Seat) -> None:
    """Asks for an amendment on behalf of an investigator whose contract is spent.

    The investigator cannot ask for itself, because asking takes a model request.
    """
    ref, most = seat.ref, ceiling(seat.ref.service)
    contract, own, total = await stored(calls.standing, ref.incident, seat.investigator)
    if contract is None or not own.requests:
        return

    def lacking(kind: str, needed: int) -> int:
        limit, spare = getattr(contract.limit, kind), int(3 * roles.SHARE * getattr(most, kind))
        return max(0, int(min(needed - (limit - getattr(own, kind)), spare - max(limit, getattr(total, kind)))))

    more = Spend(requests=lacking("requests", seat.turns), tokens=lacking("tokens", seat.turns * TOKENS_A_TURN))
    if more != Spend():
        asked = Amendment(reason=f"round {seat.round} has new evidence", more=more)
        await stored(calls.amend, ref.incident, f"{seat.name}/renewal", seat.investigator, asked, most)


async def _specs(seat: Seat, names: frozenset[str]) -> list[ToolSpec]:
    listed = [each for each in await host().tools.listed() if each["name"] in names]
    specs = [spec(each["name"], each["description"], each["inputSchema"], without="service") for each in listed]
    if foreign := sorted(name for name in names if EXTERNAL in name):
        found = await tool(table.foreign_tools, seat.ref.service, names=foreign)
        specs += found.tools
        if found.problems:
            text = f"{seat.investigator} goes without a tool: {'; '.join(found.problems)}"
            await note(seat.ref, events.CallRefused(), "broker", text)
    return specs


async def _briefed(seat: Seat, brief: Brief, contract: Contract, own: Spend) -> PhaseStart:
    service, names = host().service(seat.ref.service), grantable(seat)
    specs = await _specs(seat, names)
    on_request = [each for each in specs if each.name not in contract.tools | contract.denied]
    instructions = prompts.instructions(
        seat.investigator,
        on_request if contract.added < MOST_ADDED_TOOLS else [],
        turns=max(1, min(seat.turns, contract.limit.requests - own.requests)),
        calls=max(0, contract.limit.calls - own.calls),
    )
    applied = [each.data for each in await stored(incidents.events, seat.ref.incident) if each.kind == "applied"]
    diffs = {data["trial"]: data.get("diff", "") for data in applied if data.get("trial")}

    def size(tools: Sequence[ToolSpec], text: str) -> int:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
        return len(Prompt(messages, (*tools, SPECS[SUBMIT], SPECS[AMEND])).text)

    first = [each for each in specs if each.name in contract.tools]
    while first and size(first, "") > FIRST_REQUEST - LEAST_BRIEF:
        first.pop()  # this tool is offered from the second request on
    described = [f"{action.name}: {action.description}" for action in service.action]
    notes, actions = await redacted(seat.ref.service, [brief.notes, described], "output")
    room = FIRST_REQUEST - size(first, "")
    while (over := size(first, text := briefing(brief, notes, actions, diffs, room)) - FIRST_REQUEST) > 0:
        room -= min(over, room // 4)  # quotes and line breaks take more room as JSON
    return PhaseStart(
        text=text,
        instructions=instructions,
        tools=tuple(specs),
        at_first=tuple(each.name for each in first),
        refuted=brief.refuted,
    )


async def _phase_start(task: PhaseTask, contract: Contract, own: Spend) -> PhaseStart:
    seat = task.seat
    if task.brief:
        return await _briefed(seat, task.brief, contract, own)
    if rival := task.rival:
        shown = await cited(seat.ref, rival.evidence, seat)
        text = prompts.attack(await claim_of(seat.ref, rival, [rival.investigator], shown, DEBATE_ROOM))
        return PhaseStart(text=text, exhibits=tuple(each.id for each in shown), rivals=(rival.investigator,))
    shown = await cited(seat.ref, [each for attack in task.attacks for each in attack.evidence], seat)
    heard = [f"{attack.by} attacks your evidence: {attack.argument}" for attack in task.attacks]
    return PhaseStart(
        text=prompts.defend([*heard, *passages(shown, DEBATE_ROOM, claim=" ".join(heard))]),
        exhibits=tuple(each.id for each in shown),
        rivals=tuple(attack.by for attack in task.attacks),
    )


@activity.defn(name="open_phase")
async def open_phase(task: PhaseTask) -> Opened:
    seat, ref = task.seat, task.seat.ref
    if task.brief:
        terms = roles.first_contract(
            seat.investigator, host().config.current, host().service(ref.service), ceiling(ref.service)
        )
        await stored(calls.sign, ref.incident, terms)
        await _renew(seat)
    contract, own, _ = await stored(calls.standing, ref.incident, seat.investigator)
    if contract is None or (not task.brief and own.requests >= contract.limit.requests):
        return Opened(turns=0)
    await enter(seat, place(seat.phase), await _phase_start(task, contract, own))
    return Opened(turns=seat.turns)
