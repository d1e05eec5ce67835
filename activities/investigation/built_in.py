"""Runs a built-in investigator. It only reads, so its round is one activity, and can change without breaking replay."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pydantic_core import to_jsonable_python
from temporalio import activity

from activities.host import Arguments, Ref, Result, note, stored, tool
from activities.investigation.broker import brokered, ceiling
from mayday.investigators import BUILT_IN
from mayday.rules import events
from mayday.rules.fixes.fix import Draft, Fix
from mayday.rules.investigation.contract import Contract, Spend
from mayday.rules.investigation.hypothesis import Brief, Hypothesis
from mayday.rules.value import Value
from mayday.store.incident import calls
from mayday.tools.api import table
from mayday.tools.api.client import result_of

MOST_CALLS = 80


class Assignment(Value):
    investigator: str
    brief: Brief

    @property
    def ref(self) -> Ref:
        return Ref(incident=self.brief.incident, service=self.brief.service)


class Findings(Value):
    hypotheses: tuple[Hypothesis, ...] = ()


@dataclass
class BrokeredDesk:
    assignment: Assignment
    calls: list[str] = field(default_factory=list)
    made: int = 0

    async def call(
        self, tool: Callable[Arguments, Result], /, *_: Arguments.args, **arguments: Arguments.kwargs
    ) -> Result | None:
        self.made += 1
        name = self.assignment.investigator
        call_id = f"{name}-{self.assignment.brief.round}-{self.made}"
        call = await brokered(self.assignment.ref, call_id, name, tool.__name__, to_jsonable_python(arguments))
        if call.outcome != "done":
            return None
        self.calls.append(call_id)
        return result_of(tool, call.result)

    async def draft(self, drafts: Sequence[Draft]) -> Fix | None:
        return (await tool(table.draft_fix, self.assignment.brief.service, drafts=list(drafts))).fix

    async def rebase(self, fix: Fix) -> Fix | None:
        return (await tool(table.rebase_fix, self.assignment.brief.service, fix=fix)).fix


async def note_hypothesis(
    ref: Ref, round_number: int, hypothesis: Hypothesis, key: str, struck: Sequence[str] = (), revised: bool = False
) -> None:
    verb = "revises, and stakes" if revised else "stakes"
    await note(
        ref,
        events.Staked(
            round=round_number,
            cause=hypothesis.cause,
            confidence=hypothesis.confidence,
            evidence=hypothesis.evidence,
            fix=hypothesis.fix.summary if hypothesis.fix else None,
            struck=tuple(struck),
            revised=revised,
        ),
        hypothesis.investigator,
        f"{hypothesis.investigator} {verb} {hypothesis.confidence:.0%}: {hypothesis.cause}",
        key=key,
    )


@activity.defn(name="investigate")
async def investigate(assignment: Assignment) -> Findings:
    name, ref = assignment.investigator, assignment.ref
    most = ceiling(ref.service)
    limit = Spend(calls=min(MOST_CALLS, most.calls), seconds=most.seconds)
    await stored(calls.sign, ref.incident, Contract(investigator=name, tools=BUILT_IN[name].tools, limit=limit))
    found = await BUILT_IN[name].investigate(assignment.brief, BrokeredDesk(assignment))
    found.sort(key=lambda hypothesis: -hypothesis.confidence)
    for number, hypothesis in enumerate(found):
        await note_hypothesis(ref, assignment.brief.round, hypothesis, f"hypothesis-{number}")
    return Findings(hypotheses=tuple(found))
