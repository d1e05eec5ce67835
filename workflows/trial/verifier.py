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

    def _is_settled(self, seen: Assessment) -> bool:
        return bool(seen.problem) or seen.result in self.case.tried or seen.result in self.case.ruled_out

    async def commit_untried(self, hypothesis: Hypothesis, fix: Fix) -> Cure:
        proposal, seen = self.proposal(hypothesis, fix), await self.assess(hypothesis, fix)
        if self._is_settled(seen):
            return None
        seen = await reviewed(self.case, proposal, seen)
        if seen.gate.level != "auto":
            return await self._ask_first(proposal, seen)
        return proposal if await commit(self.case, proposal, seen) else None

    async def commit_proven(self, hypothesis: Hypothesis, fix: Fix, *gates: Gate) -> Cure:
        case, proposal = self.case, self.proposal(hypothesis, fix)
        seen, grant = await reviewed(case, proposal, await self.assess(hypothesis, fix)), None
        seen = seen.model_copy(update={"gate": strictest([seen.gate, *gates])})
        if seen.gate.level == "never":
            return await self._suggest(proposal, seen)
        if seen.gate.level != "auto":
            grant = await waiting.for_approval(case, proposal, seen, case.tried[seen.result])
            if grant is None:
                return None
        return proposal if await commit(case, proposal, seen, grant) else None

    async def offer(self, hypothesis: Hypothesis, fix: Fix) -> Cure:
        proposal, seen = self.proposal(hypothesis, fix), await self.assess(hypothesis, fix)
        if self._is_settled(seen):
            return None
        return await self._ask_first(
            proposal, seen if seen.gate.level == "never" else await reviewed(self.case, proposal, seen)
        )

    async def _ask_first(self, proposal: Proposal, seen: Assessment) -> Cure:
        """One approval covers the trial and, if it heals, the commit: whole and uncut."""
        case = self.case
        if seen.gate.level == "never":
            return await self._suggest(proposal, seen)
        if case.rejections >= MOST_REJECTIONS:
            return None
        case.require_budget()
        grant = await waiting.for_approval(case, proposal, seen, None)
        if grant is None:
            return None
        controllable = proposal.fix.parts and not seen.irreversible and case.may_control
        if controllable and not (await run_trial(case, proposal, seen, final=True, grant=grant)).healed:
            return None
        return proposal if await commit(case, proposal, seen, grant) else None

    async def _suggest(self, proposal: Proposal, seen: Assessment) -> Cure:
        self.case.ruled_out.add(seen.result)
        self.suggested += 1
        if self.suggested <= MOST_SUGGESTIONS:
            text = f"suggested, not applied ({'; '.join(seen.gate.reasons)}): {proposal.fix.summary}"
            diff = await run_here(show_diff, proposal, "show the suggestion")
            await self.case.note(
                "suggestion", proposal.investigator, text, None, diff=diff, cause=proposal.cause, **seen.shown
            )
        return None
