"""The Verifier: takes a fix through the Reviewer and the human gate to its commit."""

from dataclasses import dataclass, field

from activities.incident.gate import Proposal, assess, show_diff
from mayday.rules.approval.assessment import Assessment
from mayday.rules.approval.gate import Gate, strictest
from mayday.rules.fixes.fix import Fix
from mayday.rules.investigation.hypothesis import Hypothesis
from workflows.incident import waiting
from workflows.incident.case import Case
from workflows.presets import run_here
from workflows.trial.commit import commit
from workflows.trial.review import reviewed
from workflows.trial.trials import run_trial

MOST_REJECTIONS = 3
MOST_SUGGESTIONS = 3
Cure = Proposal | None  # the fix that is now committed, and has held through its soak


@dataclass
class Verifier:
    case: Case
    suggested: int = 0
    _seen: dict[str, Assessment] = field(default_factory=dict)

    def proposal(self, hypothesis: Hypothesis, fix: Fix) -> Proposal:
        return Proposal(ref=self.case.ref, fix=fix, investigator=hypothesis.investigator, cause=hypothesis.cause)

    async def assess(self, hypothesis: Hypothesis, fix: Fix) -> Assessment:
        if fix.id not in self._seen:
            self._seen[fix.id] = await run_here(assess, self.proposal(hypothesis, fix), f"assess: {fix.summary}")
        return self._seen[fix.id]

    def _is_settled(self, assessment: Assessment) -> bool:
        return (
            bool(assessment.problem) or assessment.result in self.case.tried or assessment.result in self.case.ruled_out
        )

    async def commit_untried(self, hypothesis: Hypothesis, fix: Fix) -> Cure:
        proposal, assessment = self.proposal(hypothesis, fix), await self.assess(hypothesis, fix)
        if self._is_settled(assessment):
            return None
        assessment = await reviewed(self.case, proposal, assessment)
        if assessment.gate.level != "auto":
            return await self._ask_first(proposal, assessment)
        return proposal if await commit(self.case, proposal, assessment) else None

    async def commit_proven(self, hypothesis: Hypothesis, fix: Fix, *gates: Gate) -> Cure:
        case, proposal = self.case, self.proposal(hypothesis, fix)
        assessment, grant = await reviewed(case, proposal, await self.assess(hypothesis, fix)), None
        assessment = assessment.model_copy(update={"gate": strictest([assessment.gate, *gates])})
        if assessment.gate.level == "never":
            return await self._suggest(proposal, assessment)
        if assessment.gate.level != "auto":
            grant = await waiting.for_approval(case, proposal, assessment, case.tried[assessment.result])
            if grant is None:
                return None
        return proposal if await commit(case, proposal, assessment, grant) else None

    async def offer(self, hypothesis: Hypothesis, fix: Fix) -> Cure:
        proposal, assessment = self.proposal(hypothesis, fix), await self.assess(hypothesis, fix)
        if self._is_settled(assessment):
            return None
        return await self._ask_first(
            proposal,
            assessment if assessment.gate.level == "never" else await reviewed(self.case, proposal, assessment),
        )

    async def _ask_first(self, proposal: Proposal, assessment: Assessment) -> Cure:
        """One approval covers the trial and, if it heals, the commit: whole and uncut."""
        case = self.case
        if assessment.gate.level == "never":
            return await self._suggest(proposal, assessment)
        if case.rejections >= MOST_REJECTIONS:
            return None
        case.require_budget()
        grant = await waiting.for_approval(case, proposal, assessment, None)
        if grant is None:
            return None
        controllable = proposal.fix.parts and not assessment.irreversible and case.may_control
        if controllable and not (await run_trial(case, proposal, assessment, final=True, grant=grant)).healed:
            return None
        return proposal if await commit(case, proposal, assessment, grant) else None

    async def _suggest(self, proposal: Proposal, assessment: Assessment) -> Cure:
        self.case.ruled_out.add(assessment.result)
        self.suggested += 1
        if self.suggested <= MOST_SUGGESTIONS:
            text = f"suggested, not applied ({'; '.join(assessment.gate.reasons)}): {proposal.fix.summary}"
            diff = await run_here(show_diff, proposal, "show the suggestion")
            await self.case.note(
                "suggestion", proposal.investigator, text, None, diff=diff, cause=proposal.cause, **assessment.shown
            )
        return None
