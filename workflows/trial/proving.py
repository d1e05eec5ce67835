"""Cuts a hypothesis's fix down to the smallest part that heals, and proves that part with a control."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from activities.trial.steps import Grant
from mayday.rules.fixes.fix import Fix
from mayday.rules.fixes.harm import AFTER_HARM
from mayday.rules.fixes.route import Stage
from mayday.rules.fixes.search import Piece, Search
from mayday.rules.fixes.widening import widened
from mayday.rules.investigation.hypothesis import Hypothesis
from workflows.incident import waiting
from workflows.incident.case import Case
from workflows.incident.interrupts import GaveUp
from workflows.trial.candidates import Assessor, Candidate
from workflows.trial.shadow import ShadowCopy
from workflows.trial.trials import run_trial


class NeedsApproval(Exception):
    """This fix needs a person first. Searching on would only find a larger fix that slips past the gate."""

    def __init__(self, candidate: Candidate) -> None:
        self.candidate = candidate


@dataclass
class Prover:
    case: Case
    assessor: Assessor
    copy: ShadowCopy
    hypothesis: Hypothesis

    async def cut_down(self, stages: Sequence[Stage], thorough: bool) -> tuple[Candidate, Stage] | None:
        """Returns the smallest fix that healed, and the stage that found it."""
        for stage in stages:
            if not self._harmless(stage) or (stage.on_copy and not await self.copy.shows_failure()):
                continue
            search = Search(self._harmless(stage), partial(self._heals, stage), lambda: self.case.trials_left)
            if fix := await (search.whole() if self.hypothesis.is_known_cure else search.run(thorough)):
                return await self.assessor.candidate(self.hypothesis, fix), stage
        return None

    def _harmless(self, stage: Stage) -> list[Piece]:
        """A part that made a copy worse by itself is left out of every live trial."""
        if stage.on_copy or not self.case.diagnoses:
            return stage.pieces
        return [piece for piece in stage.pieces if not self.case.log.harmed_a_copy(Fix(parts=(piece[0],)))]

    async def prove(self, candidate: Candidate, stage: Stage) -> bool:
        """Runs the control, unless the search has run it already or the incident has none left."""
        if self.case.log.is_ruled_out(candidate.result):
            return False
        attempt = self.case.log.attempt_at(candidate.result)
        if (attempt and attempt.verdict == "proven") or not (stage.on_copy or self.case.may_control):
            return True
        return await self._trial(candidate, stage, final=True)

    async def widen(self, candidate: Candidate, stage: Stage) -> Candidate | None:
        """After a failed soak, returns a fix with the adjoining edits too, if that heals."""
        wider = widened(candidate.fix, stage.pieces) if self.case.log.failed_its_soak(candidate.result) else None
        if wider is None or not await self._heals(stage, wider, final=True):
            return None
        return await self.assessor.candidate(self.hypothesis, wider)

    async def _heals(self, stage: Stage, fix: Fix, final: bool) -> bool:
        candidate = await self.assessor.candidate(self.hypothesis, fix)
        if candidate.assessment.problem:
            return False
        if attempt := self.case.log.attempt_at(candidate.result):
            return attempt.healed
        if candidate.assessment.gate.level == "never" or self.case.log.is_ruled_out(candidate.result):
            raise NeedsApproval(candidate)
        return await self._trial(candidate, stage, final)

    async def _trial(self, candidate: Candidate, stage: Stage, final: bool) -> bool:
        if stage.on_copy:
            return (await self.copy.run_trial(candidate, final)).healed
        if not candidate.assessment.gate.may_trial:
            raise NeedsApproval(candidate)
        if self.case.diagnoses and self.case.log.harmed_a_copy(candidate.fix):
            return False
        return (await run_trial(self.case, candidate, final, await self._leave_after_harm(candidate))).healed

    async def _leave_after_harm(self, candidate: Candidate) -> Grant | None:
        """This approval covers the one trial. The search goes on after it, so the fix is still cut down."""
        if not self.case.has_done_harm or self.case.log.attempt_at(candidate.result):
            return None
        if grant := await waiting.for_approval(self.case, candidate.stricter(AFTER_HARM), None):
            return grant
        raise GaveUp("two trials made the service worse, and a person declined another")
