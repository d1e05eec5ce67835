"""The Adjudicator takes each hypothesis through five steps: choose a route, trial, cut down, prove and commit."""

from dataclasses import dataclass, field

from mayday.rules import events
from mayday.rules.approval.gate import Gate
from mayday.rules.diagnosis.restraint import FREE, restraint, rules_out_edits
from mayday.rules.fixes.fix import Fix
from mayday.rules.fixes.revival import revivals
from mayday.rules.fixes.route import Route, route, route_for_a_guess
from mayday.rules.fixes.widening import WIDENED
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.investigation.judge import FAINT
from workflows.incident.case import Case
from workflows.trial.candidates import Assessor, Candidate
from workflows.trial.proving import NeedsApproval, Prover
from workflows.trial.shadow import ShadowCopy
from workflows.trial.verifier import Cure, Verifier

LIKELY = 0.5  # a person is asked about a less likely fix only when all else has failed


@dataclass
class Adjudicator:
    case: Case
    _offers: list[tuple[Hypothesis, Fix, Gate]] = field(default_factory=list)  # fixes that wait to be shown to a person
    _unfinished: list[Hypothesis] = field(default_factory=list)  # those worth a more thorough search at the end

    def __post_init__(self) -> None:
        self._assessor, self._copy, self._verifier = Assessor(self.case), ShadowCopy(self.case), Verifier(self.case)

    async def pursue(self, hypotheses: list[Hypothesis]) -> Cure:
        """Tries one round's hypotheses in order, and then asks a person about the likely ones that need it."""
        self.case.staked += hypotheses
        for hypothesis in hypotheses:
            faint_action = hypothesis.fix is not None and hypothesis.fix.actions and hypothesis.confidence <= FAINT
            is_new = all(hypothesis.fix != old.fix for old in self._unfinished)
            if is_new and (faint_action or len(hypothesis.leads) > 1):
                self._unfinished.append(hypothesis)
            if not faint_action and (cure := await self.attempt(hypothesis)):
                return cure
        return await self._ask(LIKELY)

    async def attempt(self, hypothesis: Hypothesis, thorough: bool = False) -> Cure:
        """Tries as much of a hypothesis as needs no approval before its trial, and sets the rest aside for a person."""
        if hypothesis.fix is None:
            return None
        whole = await self._assessor.candidate(hypothesis, hypothesis.fix)
        if problem := whole.assessment.problem:
            await self.case.note(events.Unfit(), "adjudicator", f"{whole.fix.summary} does not apply: {problem}")
            return None
        gate = self._restraint(hypothesis, whole)
        if gate is None:
            return None
        copyable = await self._copy.takes(whole.proposal)
        if gate == FREE:
            chosen = route(whole.fix, hypothesis.leads, whole.assessment, copyable, self.case.may_control)
        else:
            chosen = route_for_a_guess(whole.fix, hypothesis.leads, copyable)
        if chosen.commits_untried:
            return await self._verifier.commit_untried(whole)
        self._offers += [(hypothesis, offer, gate) for offer in chosen.offers]
        try:
            return await self._follow(chosen, Prover(self.case, self._assessor, self._copy, hypothesis), thorough)
        except NeedsApproval as gated:
            return await self._verifier.offer(gated.candidate)

    def _restraint(self, hypothesis: Hypothesis, whole: Candidate) -> Gate | None:
        case = self.case
        if (diagnosis := case.brief.diagnosis) is None:
            return FREE
        return restraint(hypothesis, whole.assessment.irreversible, diagnosis, case.log.attempts, case.terms.action)

    async def _follow(self, chosen: Route, prover: Prover, thorough: bool) -> Cure:
        found = await prover.cut_down(chosen.stages, thorough)
        if found is None:
            return None
        smallest, stage = found
        if await prover.prove(smallest, stage) and (cure := await self._verifier.commit_proven(smallest)):
            return cure
        wider = await prover.widen(smallest, stage)
        if wider and await prover.prove(wider, stage):
            return await self._verifier.commit_proven(wider, WIDENED)
        return None

    async def last_resorts(self) -> Cure:
        if cure := await self._revive():
            return cure
        # Reversible fixes go first. After a rejection, nothing is run on a guess.
        unfinished = sorted(self._unfinished, key=lambda hypothesis: hypothesis.confidence <= FAINT)
        for hypothesis in [] if self.case.rejections else unfinished:
            if cure := await self.attempt(hypothesis, thorough=True):
                return cure
        return await self._ask(FAINT) or await self._revive()

    async def _revive(self) -> Cure:
        case = self.case
        for hypothesis in [] if case.rejections else revivals(case.brief.health, case.staked, case.log.attempts):
            if cure := await self.attempt(hypothesis) or await self._ask(FAINT):
                return cure
        return None

    async def _ask(self, least: float) -> Cure:
        due = [offer for offer in self._offers if offer[0].confidence > least]
        self._offers = [offer for offer in self._offers if offer[0].confidence <= least]
        for hypothesis, fix, gate in due:
            if cure := await self._verifier.offer((await self._assessor.candidate(hypothesis, fix)).stricter(gate)):
                return cure
        return None

    def why_not(self) -> str:
        case, trials = self.case, self.case.spent.trials
        if case.rejections:
            return "a person rejected the fix, and no other healed it"
        if not trials and self._verifier.suggested:
            return "Mayday may not try the likely fixes, so it changed nothing and shows them as suggestions"
        if not trials and case.brief.diagnosis and rules_out_edits(case.brief.diagnosis, case.log.attempts):
            return "no edit to the service can cure that, so Mayday changed nothing"
        if not trials:
            return "no investigator found a fix to try, so Mayday changed nothing"
        tried = "one fix, which did not heal" if trials == 1 else f"{trials} fixes, and none healed"
        undone = ". Its edits are undone" if any(each.fix.changes for each in case.log.attempts) else ""
        unwritten = next((f"; {each.reason}" for each in case.log.attempts if each.failure == "write"), "")
        suggested = ". Other fixes are shown as suggestions" if self._verifier.suggested else ""
        return f"Mayday tried {tried} the service for good{unwritten}{undone}{suggested}"
