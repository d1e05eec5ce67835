"""The Verifier takes a fix past the Reviewer and, where the policy says so, past a person, to its commit."""

from dataclasses import dataclass, replace

from activities.incident.gate import Proposal, show_diff
from activities.incident.review import Hearing, review
from activities.trial.steps import Grant
from mayday.rules import events
from mayday.rules.approval.gate import Gate
from mayday.rules.fixes.harm import AFTER_HARM
from workflows.incident import waiting
from workflows.incident.case import Case
from workflows.presets import run, run_here
from workflows.trial.candidates import Candidate
from workflows.trial.commit import commit
from workflows.trial.trials import run_trial

MOST_REJECTIONS = 3
MOST_SUGGESTIONS = 3
Cure = Proposal | None  # the fix that is now committed, and has held through its soak


@dataclass
class Verifier:
    case: Case
    suggested: int = 0

    async def commit_untried(self, candidate: Candidate) -> Cure:
        if self._is_settled(candidate):
            return None
        candidate = await _reviewed(candidate.stricter(AFTER_HARM) if self.case.has_done_harm else candidate)
        if candidate.assessment.gate.level != "auto":
            return await self._ask_first(candidate)
        return await self._commit(candidate)

    async def commit_proven(self, candidate: Candidate, *more_gates: Gate) -> Cure:
        candidate = (await _reviewed(candidate)).stricter(*more_gates)
        gate = candidate.assessment.gate
        if gate.level == "never":
            return await self._suggest(candidate)
        if gate.level == "auto":
            return await self._commit(candidate)
        grant = await waiting.for_approval(self.case, candidate, self.case.log.attempt_at(candidate.result))
        return await self._commit(candidate, grant) if grant else None

    async def offer(self, candidate: Candidate) -> Cure:
        """Shows a person a fix that may not be trialled unasked."""
        if self._is_settled(candidate):
            return None
        return await self._ask_first(
            candidate if candidate.assessment.gate.level == "never" else await _reviewed(candidate)
        )

    def _is_settled(self, candidate: Candidate) -> bool:
        harmful = self.case.diagnoses and self.case.log.harmed_a_copy(candidate.fix)
        return bool(candidate.assessment.problem) or harmful or self.case.log.is_settled(candidate.result)

    async def _ask_first(self, candidate: Candidate) -> Cure:
        """One approval covers the trial and, if it heals, the commit of the whole fix."""
        case = self.case
        if candidate.assessment.gate.level == "never":
            return await self._suggest(candidate)
        if case.rejections >= MOST_REJECTIONS:
            return None
        case.require_budget()
        grant = await waiting.for_approval(case, candidate, None)
        if grant is None:
            return None
        controllable = candidate.fix.parts and not candidate.assessment.irreversible and case.may_control
        controllable = controllable and candidate.assessment.controllable
        if controllable and not (await run_trial(case, candidate, final=True, grant=grant)).healed:
            return None
        return await self._commit(candidate, grant)

    async def _commit(self, candidate: Candidate, grant: Grant | None = None) -> Cure:
        return candidate.proposal if await commit(self.case, candidate, grant) else None

    async def _suggest(self, candidate: Candidate) -> Cure:
        proposal, assessment = candidate.proposal, candidate.assessment
        self.case.log.rule_out(candidate.result)
        self.suggested += 1
        if self.suggested <= MOST_SUGGESTIONS:
            text = f"suggested, not applied ({'; '.join(assessment.gate.reasons)}): {proposal.fix.summary}"
            diff = await run_here(show_diff, proposal, "show the suggestion")
            suggestion = events.Suggested(diff=diff, cause=proposal.cause, **assessment.shown)
            await self.case.note(suggestion, proposal.investigator, text)
        return None


async def _reviewed(candidate: Candidate) -> Candidate:
    """The same candidate, with a stricter gate if an objection of the Reviewer's stays open."""
    if not candidate.assessment.objections and not candidate.assessment.model_reviews:
        return candidate
    hearing = Hearing(proposal=candidate.proposal, assessment=candidate.assessment)
    return replace(candidate, assessment=await run(review, hearing, f"review: {candidate.fix.summary}"))
