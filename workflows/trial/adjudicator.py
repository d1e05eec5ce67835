"""The Adjudicator: trials each hypothesis as far as the policy allows, and cuts the one that heals down."""

from dataclasses import dataclass, field
from functools import partial

from mayday.rules.approval.assessment import Assessment
from mayday.rules.approval.gate import Gate
from mayday.rules.fixes.fix import Fix
from mayday.rules.fixes.revival import revivals
from mayday.rules.fixes.search import Piece, Search
from mayday.rules.fixes.widening import WIDENED, widened
from mayday.rules.investigation.hypothesis import Hypothesis, Lead
from mayday.rules.investigation.judge import FAINT
from workflows.incident.case import Case
from workflows.trial.shadow import Shadow
from workflows.trial.trials import run_trial
from workflows.trial.verifier import Cure, Verifier

LIKELY = 0.5  # a person is asked about a less likely fix only when all else has failed
OFFERED_ALONE = 2


class Gated(Exception):
    """This fix needs a person first. Searching on would only find a larger fix that slips past the gate."""

    def __init__(self, fix: Fix) -> None:
        self.fix = fix


@dataclass
class Adjudicator:
    case: Case
    _offers: list[tuple[Hypothesis, Fix]] = field(default_factory=list)
    _unfinished: list[Hypothesis] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._verifier, self._shadow = Verifier(self.case), Shadow(self.case)

    async def pursue(self, hypotheses: list[Hypothesis]) -> Cure:
        self.case.staked += hypotheses
        for hypothesis in hypotheses:
            faint_action = hypothesis.fix is not None and hypothesis.fix.actions and hypothesis.confidence <= FAINT
            if (faint_action or len(hypothesis.leads) > 1) and all(
                hypothesis.fix != old.fix for old in self._unfinished
            ):
                self._unfinished.append(hypothesis)
            if not faint_action and (cure := await self.try_at_once(hypothesis)):
                return cure
        return await self._ask(LIKELY)

    async def last_resorts(self) -> Cure:
        if cure := await self._revive():
            return cure
        # Reversible fixes first. After a rejection, nothing is run on a guess.
        unfinished = sorted(self._unfinished, key=lambda hypothesis: hypothesis.confidence <= FAINT)
        for hypothesis in [] if self.case.rejections else unfinished:
            if cure := await self.try_at_once(hypothesis, thorough=True):
                return cure
        return await self._ask(FAINT) or await self._revive()

    async def _revive(self) -> Cure:
        case = self.case
        for hypothesis in [] if case.rejections else revivals(case.brief.health, case.staked, case.attempts):
            if cure := await self.try_at_once(hypothesis) or await self._ask(FAINT):
                return cure
        return None

    def why_not(self) -> str:
        case = self.case
        if case.rejections:
            return "a person rejected the fix, and no other healed it"
        if self._verifier.suggested:
            return "the policy allows no trial of the likely fixes; they are shown as suggestions"
        if not case.spent.trials:
            return "no investigator found a fix to try"
        unwritten = next((each.reason for each in case.attempts if "cannot be written" in each.reason), None)
        return f"no trial of {case.spent.trials} healed it for good, and each is undone" + (
            f"; {unwritten}" if unwritten else ""
        )

    async def try_at_once(self, hypothesis: Hypothesis, thorough: bool = False) -> Cure:
        """As much of it as needs no approval before its trial. The rest is put aside for a person."""
        fix, verifier = hypothesis.fix, self._verifier
        if fix is None:
            return None
        assessment = await verifier.assess(hypothesis, fix)
        if assessment.problem:
            await self.case.note("unfit", "adjudicator", f"{fix.summary} does not apply: {assessment.problem}")
            return None
        pieces = list(zip(fix.parts, hypothesis.leads or (Lead(),) * len(fix.parts), strict=True))
        live = [piece for piece, gate in zip(pieces, assessment.part_gates, strict=True) if gate.may_trial]
        takes = await self._shadow.takes(verifier.proposal(hypothesis, fix)) if fix.changes else ()
        copied = [piece for piece, taken in zip(pieces, takes, strict=False) if taken]
        # Where no control will follow, a trial of a single part could only be applied a second time.
        uncuttable = len(pieces) == 1 and not pieces[0][1].finer and not copied and not self.case.may_control
        if (assessment.irreversible or not pieces or uncuttable) and assessment.gate.level == "auto":
            return await verifier.commit_untried(hypothesis, fix)
        if assessment.irreversible or not pieces or len(live) < len(pieces):
            gated = [part for part, lead in pieces if (part, lead) not in live and not lead.inert]
            smaller = [Fix(parts=(part,)) for part in gated[:OFFERED_ALONE]] if hypothesis.leads else []
            self._offers += [(hypothesis, offer) for offer in [*smaller, fix]]
        if assessment.irreversible:
            return None
        try:
            return await self._search(hypothesis, _stages(pieces, live, copied), thorough)
        except Gated as gated_fix:
            return await verifier.offer(hypothesis, gated_fix.fix)

    async def _search(self, hypothesis: Hypothesis, stages: list[tuple[list[Piece], bool]], thorough: bool) -> Cure:
        for pieces, on_copy in stages:
            if on_copy and not await self._shadow.shows_failure():
                continue
            probe = partial(self._probe, hypothesis, on_copy)
            search = Search(pieces, probe, lambda: self.case.trials_left)
            if cure := await (search.whole() if hypothesis.is_known_cure else search.run(thorough)):
                kept = await self._prove_and_commit(hypothesis, cure, on_copy)
                return kept or await self._widen(hypothesis, cure, pieces, on_copy)
        return None

    async def _prove_and_commit(self, hypothesis: Hypothesis, fix: Fix, on_copy: bool, *gates: Gate) -> Cure:
        assessment = await self._verifier.assess(hypothesis, fix)
        if assessment.result in self.case.ruled_out:
            return None
        unproven = self.case.tried[assessment.result].verdict != "proven" and (on_copy or self.case.may_control)
        if unproven and not await self._trial(hypothesis, fix, assessment, on_copy, final=True):
            return None
        return await self._verifier.commit_proven(hypothesis, fix, *gates)

    async def _widen(self, hypothesis: Hypothesis, cure: Fix, pieces: list[Piece], on_copy: bool) -> Cure:
        assessment = await self._verifier.assess(hypothesis, cure)
        wider = widened(cure, pieces) if assessment.result in self.case.rolled_back else None
        if wider is None or not await self._probe(hypothesis, on_copy, wider, final=True):
            return None
        return await self._prove_and_commit(hypothesis, wider, on_copy, WIDENED)

    async def _probe(self, hypothesis: Hypothesis, on_copy: bool, fix: Fix, final: bool) -> bool:
        assessment = await self._verifier.assess(hypothesis, fix)
        if assessment.problem:
            return False
        if assessment.result in self.case.tried:
            return self.case.tried[assessment.result].healed
        allowed = assessment.gate.may_trial or (on_copy and assessment.gate.level != "never")
        if not allowed or assessment.result in self.case.ruled_out:
            raise Gated(fix)
        return await self._trial(hypothesis, fix, assessment, on_copy, final)

    async def _trial(
        self, hypothesis: Hypothesis, fix: Fix, assessment: Assessment, on_copy: bool, final: bool
    ) -> bool:
        proposal = self._verifier.proposal(hypothesis, fix)
        if on_copy:
            return (await self._shadow.run_trial(proposal, assessment, final)).healed
        if not assessment.gate.may_trial:
            raise Gated(fix)
        return (await run_trial(self.case, proposal, assessment, final)).healed

    async def _ask(self, least: float) -> Cure:
        due = [offer for offer in self._offers if offer[0].confidence > least]
        self._offers = [offer for offer in self._offers if offer[0].confidence <= least]
        for hypothesis, fix in due:
            if cure := await self._verifier.offer(hypothesis, fix):
                return cure
        return None


def _stages(pieces: list[Piece], live: list[Piece], copied: list[Piece]) -> list[tuple[list[Piece], bool]]:
    """The sets of parts to search in turn, and whether on a copy. The likeliest part's own kind goes first."""
    stages = [(live, False)]
    if copied:
        apart = [(copied, True), ([piece for piece in live if piece not in copied], False)]
        stages = (apart if pieces[0] in copied else apart[::-1]) + stages
    return [stage for stage in stages if stage[0]]
