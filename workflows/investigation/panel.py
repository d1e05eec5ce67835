"""The model investigators of one round: they investigate, then attack, then hold or revise.

The auction's winner goes first. The others join, side by side, only if its answer leaves something to settle.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from temporalio import workflow
from temporalio.exceptions import FailureError, is_cancelled_exception

from activities.investigation.auction import Auction, Opening, Weighed, weigh_opening
from activities.models.phases import PhaseTask
from activities.models.transcripts import Seat
from mayday.models.reply_tools import Phase
from mayday.models.transcript import Attack, Outcome
from mayday.rules import events
from mayday.rules.investigation.auction import trial_order
from mayday.rules.investigation.debate import pairings
from mayday.rules.investigation.hypothesis import Brief, Hypothesis
from workflows.incident.case import Case
from workflows.investigation.workflow import DeliberationWorkflow
from workflows.presets import WORKFLOW_TASK, run_here


@dataclass
class Panel:
    case: Case
    brief: Brief
    auction: Auction
    differ: Callable[[Hypothesis, Hypothesis], bool]  # whether two hypotheses have anything to debate
    failed_before: bool = False  # an earlier panel's answer did not heal the service, so all start at once
    alone: Weighed | None = None  # set if the winner's answer was enough
    rivals: list[Hypothesis] | None = None  # the built-in investigators' hypotheses, once they have finished
    found: dict[str, Hypothesis] = field(default_factory=dict)
    attacks: list[Attack] = field(default_factory=list)
    _work: asyncio.Task[None] = field(init=False)

    def __post_init__(self) -> None:
        self._work = asyncio.create_task(self._deliberate())

    async def wait(self, seconds: float) -> bool:
        """Waits for the panel, and returns True if it has finished."""
        if seconds > 0:
            await workflow.wait([self._work], timeout=seconds)
        if self._work.done():
            self._work.result()
        return self._work.done()

    def adjourn(self) -> None:
        self._work.cancel()

    async def _investigate(self, names: Sequence[str]) -> None:
        await asyncio.gather(
            *(self._sit(PhaseTask(seat=self._seat(name, "investigate"), brief=self.brief)) for name in names)
        )

    async def _weigh(self) -> Weighed:
        opening = Opening(
            ref=self.case.ref,
            round=self.brief.round,
            auction=self.auction,
            diagnosis=self.brief.diagnosis,
            hypothesis=next(iter(self.found.values()), None),
            failed_before=self.failed_before,
        )
        return await run_here(weigh_opening, opening, "are the others needed?")

    async def _deliberate(self) -> None:
        names, waiting = self.auction.seated(model=True), self.auction.waiting
        if waiting and not self.failed_before:
            await self._investigate(names)
            names = []
        if waiting and not (weighed := await self._weigh()).others_join:
            self.alone = weighed
            return
        await self._investigate([*names, *waiting])
        if self.auction.debate:
            await workflow.wait_condition(lambda: self.rivals is not None)
            await self._debate()

    async def _debate(self) -> None:
        staked = trial_order(list(self.found.values()), self.auction.bids)
        pairs = pairings(staked, trial_order([*staked, *(self.rivals or ())], self.auction.bids), self.differ)
        await asyncio.gather(
            *(self._sit(PhaseTask(seat=self._seat(own.investigator, "attack"), rival=rival)) for own, rival in pairs)
        )
        engaged = {name for attack in self.attacks for name in (attack.by, attack.target)}
        defences = [
            PhaseTask(
                seat=self._seat(name, "defend"), attacks=tuple(each for each in self.attacks if each.target == name)
            )
            for name in self.found
            if name in engaged
        ]
        await asyncio.gather(*map(self._sit, defences))

    def _seat(self, name: str, phase: Phase) -> Seat:
        return Seat(ref=self.case.ref, investigator=name, round=self.brief.round, phase=phase)

    async def _sit(self, task: PhaseTask) -> None:
        seat, name = task.seat, task.seat.investigator
        try:
            outcome: Outcome = await workflow.execute_child_workflow(
                DeliberationWorkflow.run,
                task,
                id=self.case.child_id(f"round-{seat.round}-{name}-{seat.phase}"),
                task_timeout=WORKFLOW_TASK,
                static_summary=f"{name} {seat.phase}s",
            )
        except FailureError as error:
            if is_cancelled_exception(error):
                raise asyncio.CancelledError from None
            await self.case.note(events.InvestigatorFailed(), name, f"{name} could not finish: {error.cause or error}")
            return
        if outcome.hypothesis:
            self.found[name] = outcome.hypothesis
        if outcome.attack:
            self.attacks.append(outcome.attack)
        if seat.phase == "investigate" and not outcome.hypothesis:
            await self.case.note(events.InvestigatorFailed(), name, f"{name} staked no hypothesis")
