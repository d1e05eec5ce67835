"""Seats the investigators, lets them work side by side, and settles the order of their trials."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from temporalio import workflow
from temporalio.exceptions import FailureError, is_cancelled_exception

from activities.investigation.auction import Auction, call_in_models, hold_auction
from activities.investigation.built_in import Assignment, Findings
from activities.investigation.judge import Dispute, judge_dispute
from activities.models.model_calls import Late, refit
from mayday.rules import events
from mayday.rules.investigation import judge
from mayday.rules.investigation.agreement import Pool, pooled
from mayday.rules.investigation.auction import trial_order, unsupported
from mayday.rules.investigation.debate import differ
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.investigation.opening import hands_over
from workflows.incident.case import Case
from workflows.investigation.panel import Panel
from workflows.investigation.workflow import InvestigationWorkflow
from workflows.presets import WORKFLOW_TASK, run, run_here

MOST_ROUNDS = 4
# Models join by this round, so that they have one more in which to learn from their own trials.
MODELS_BY_ROUND = MOST_ROUNDS - 1


@dataclass
class Society:
    case: Case
    _rounds: int = 0
    _proposed: set[str] = field(default_factory=set)  # the built-in investigators' fixes so far
    _panel: Panel | None = None  # models that are at work
    _reserve: bool = False  # True if models were kept back from this round
    _convened: bool = False  # True once models have sat

    async def investigate(self, everyone: bool = False) -> list[Hypothesis]:
        """Runs one round, and returns its hypotheses in the order of trial.

        `everyone` calls in the reserve models too, because there will be no second round.
        """
        case, began, late = self.case, workflow.time(), self._panel is not None
        self._rounds += 1
        auction = await run_here(hold_auction, case.brief, "auction")
        self._convene(auction)
        findings = await asyncio.gather(*map(self._seat, auction.seated(model=False)))
        found = [hypothesis for each in findings for hypothesis in each.hypotheses]
        fresh = self._fresh(found)
        if auction.reserve and not self._panel and (everyone or not fresh or self._rounds >= MODELS_BY_ROUND):
            auction = await run_here(call_in_models, case.brief, "auction with the models")
            self._convene(auction)
        self._reserve = auction.reserve
        panel = await self._hear_models(fresh, hurried=bool(fresh) and not everyone and self._rounds < MOST_ROUNDS)
        if panel:
            staked = tuple(panel.found.values())
            found += (await run(refit, Late(ref=case.ref, hypotheses=staked), "refit")).hypotheses if late else staked
            auction = panel.auction if auction.reserve else auction
            self._reserve |= bool(panel.alone and panel.alone.may_be_tried)
            self._reserve &= not self._hands_over(staked)
        ranked = trial_order(found, auction.bids)
        if not everyone:
            ranked = await self._settled(ranked, auction, panel)
        case.spent.seconds += workflow.time() - began
        return ranked

    def has_more(self, learned: bool) -> bool:
        """Returns whether another round is worthwhile.

        `learned` means that this round's trials or a person added evidence. That is worth another round even if the
        models have handed over, because the built-in investigators may be mending one fault after another.
        """
        return learned or self._reserve or self._panel is not None

    def adjourn(self) -> None:
        """Stops the models that are still at work, because they are no longer needed."""
        if self._panel:
            self._panel.adjourn()
        self._panel = None

    def _hands_over(self, staked: Sequence[Hypothesis]) -> bool:
        return hands_over(staked)

    def _differ(self, one: Hypothesis, other: Hypothesis) -> bool:
        return differ(one, other)

    def _fresh(self, found: list[Hypothesis]) -> list[Hypothesis]:
        """Returns the hypotheses whose fix is worth a trial and was not proposed in an earlier round."""
        likely = [(each.fix.id, each) for each in found if each.fix is not None and each.confidence > judge.FAINT]
        fresh = [hypothesis for fix, hypothesis in likely if fix not in self._proposed]
        self._proposed |= {fix for fix, _ in likely}
        return fresh

    def _convene(self, auction: Auction) -> None:
        if not self._panel and auction.seated(model=True):
            self._panel = Panel(self.case, self.case.brief, auction, self._differ, failed_before=self._convened)
            self._convened = True

    async def _hear_models(self, rivals: list[Hypothesis], hurried: bool) -> Panel | None:
        """Waits for the model investigators, and returns their panel.

        Returns None if there are no models, or if they go on working while the built-in investigators' fixes are
        trialled.
        """
        case, panel = self.case, self._panel
        if panel is None:
            return None
        panel.rivals = rivals
        seconds = max(0, case.terms.seconds - case.spent.seconds) / 2  # the other half is for trials
        if not await panel.wait(min(seconds, panel.auction.patience) if hurried else seconds):
            if hurried:
                return None
            reason = f"the models took more than {seconds:.0f} s, half of the time that was left"
            await case.note(events.ModelFailed(reason=reason), "broker", reason)
        self.adjourn()
        return panel

    async def _settled(self, ranked: list[Hypothesis], auction: Auction, panel: Panel | None) -> list[Hypothesis]:
        """Pools identical fixes, and lets the Judge order those that really compete. Refuted fixes go last, unheard."""
        pools, refuted = pooled(ranked, self.case.log.current_fixes(only_refuted=True))
        for pool in pools:
            if len(pool.backers) > 1 and panel and panel.found.keys() & set(pool.backers):
                await self._note_agreement(pool)
        if judge.diverge([pool.joint for pool in pools], auction.confidence_gap):
            pools = await self._judged(pools, auction, panel)
        # Every backer's hypothesis stays, so that each is credited. A fix is trialled once, whoever proposes it.
        return [*(each for pool in pools for each in pool.members), *refuted]

    async def _note_agreement(self, pool: Pool) -> None:
        fix = pool.joint.fix.summary if pool.joint.fix else None
        text = f"{' and '.join(pool.backers)} agree " + (f"on one fix: {fix}" if fix else "that no fix is in reach")
        await self.case.note(events.Agreed(round=self.case.round, backers=pool.backers, fix=fix), "judge", text)

    async def _judged(self, pools: list[Pool], auction: Auction, panel: Panel | None) -> list[Pool]:
        case, ranked = self.case, [pool.joint for pool in pools]
        refuted = case.log.current_fixes(only_refuted=True)
        dispute = Dispute(
            ref=case.ref,
            round=case.round,
            ranked=tuple(ranked),
            backers=tuple(pool.backers for pool in pools),
            dismissed=tuple(
                at
                for at, each in enumerate(ranked)
                if each.fix and (each.fix.id in refuted or unsupported(each, auction.bids))
            ),
            attacks=tuple(panel.attacks if panel else ()),
            with_model=bool(panel and panel.found and not panel.alone),
        )
        ruling = await (run if dispute.with_model else run_here)(judge_dispute, dispute, "the Judge rules")
        return [pools[at] for at in ruling.order]

    async def _seat(self, name: str) -> Findings:
        case = self.case
        try:
            return await workflow.execute_child_workflow(
                InvestigationWorkflow.run,
                Assignment(investigator=name, brief=case.brief),
                id=case.child_id(f"round-{case.round}-{name}"),
                task_timeout=WORKFLOW_TASK,
                static_summary=f"{name} investigates",
            )
        except FailureError as error:
            if is_cancelled_exception(error):
                raise
            await case.note(events.InvestigatorFailed(), name, f"{name} could not finish: {error.cause or error}")
            return Findings()
