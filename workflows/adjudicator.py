"""The Adjudicator: trials each hypothesis as far as the policy allows, and cuts the one that heals down."""

from dataclasses import dataclass, field

from activities.gate import Proposal, assess, show_diff
from activities.trial import Grant
from mayday.rules.assessment import Assessment
from mayday.rules.fix import Fix
from mayday.rules.hypothesis import Hypothesis, Lead
from mayday.rules.search import Search
from workflows import waiting
from workflows.case import Case
from workflows.commit import commit
from workflows.presets import run_here
from workflows.review import reviewed
from workflows.trials import run_trial

LIKELY = 0.5  # a person is asked about a less likely fix only when all else has failed
FAINT = 0.1  # an action that nothing points at is run last, and nobody is woken for it
MOST_REJECTIONS = 3
MOST_SUGGESTIONS = 3
OFFERED_ALONE = 2


class Gated(Exception):
    """This fix needs a person first. Searching on would only find a larger fix that slips past the gate."""

    def __init__(self, fix: Fix) -> None:
        self.fix = fix


@dataclass
class Adjudicator:
    case: Case
    _seen: dict[str, Assessment] = field(default_factory=dict)
    _offers: list[tuple[Hypothesis, Fix]] = field(default_factory=list)
    _unfinished: list[Hypothesis] = field(default_factory=list)
    _suggested: int = 0

    async def pursue(self, hypotheses: list[Hypothesis]) -> Proposal | None:
        """Returns the fix that is now committed, and has held through its soak."""
        self.case.staked += hypotheses
        for hypothesis in hypotheses:
            faint_action = hypothesis.fix is not None and hypothesis.fix.actions and hypothesis.confidence <= FAINT
            if faint_action or len(hypothesis.leads) > 1:
                self._unfinished.append(hypothesis)
            if not faint_action and (cure := await self.try_at_once(hypothesis)):
                return cure
        return await self._ask(LIKELY)

    async def last_resorts(self) -> Proposal | None:
        for hypothesis in [] if self.case.rejections else self._unfinished:
            if cure := await self.try_at_once(hypothesis, thorough=True):
                return cure
        return await self._ask(FAINT)

    def why_not(self) -> str:
        if self.case.rejections:
            return "a person rejected the fix, and no other healed it"
        if self._suggested:
            return "the policy allows no trial of the likely fixes; they are shown as suggestions"
        count = self.case.spent.trials
        return (
            f"none of {count} trials healed it, and each is undone" if count else "no investigator found a fix to try"
        )

    async def try_at_once(self, hypothesis: Hypothesis, thorough: bool = False) -> Proposal | None:
        """As much of it as needs no approval before its trial. The rest is put aside for a person."""
        fix = hypothesis.fix
        if fix is None:
            return None
        seen = await self._assess(hypothesis, fix)
        if seen.problem:
            await self.case.note("unfit", "adjudicator", f"{fix.summary} does not apply: {seen.problem}")
            return None
        leads = hypothesis.leads or (Lead(),) * len(fix.parts)
        pieces = [(p, lead) for p, lead, gate in zip(fix.parts, leads, seen.part_gates, strict=True) if gate.may_trial]
        # Where no control will follow, a trial of a single part could only be applied a second time.
        whole = (
            seen.irreversible
            or not fix.parts
            or (len(fix.parts) == 1 and not leads[0].finer and not self.case.may_control)
        )
        if whole and seen.gate.level == "auto":
            return await self._commit_untried(hypothesis, fix)
        if seen.irreversible or len(pieces) < max(1, len(fix.parts)):
            alone = [
                p
                for p, lead, gate in zip(fix.parts, leads, seen.part_gates, strict=True)
                if not gate.may_trial and not lead.inert
            ]
            smaller = [Fix(parts=(part,)) for part in alone[:OFFERED_ALONE]] if hypothesis.leads else []
            self._offers += [(hypothesis, offer) for offer in [*smaller, fix]]
        if seen.irreversible or not pieces:
            return None
        try:
            search = Search(
                pieces, lambda cut, final: self._probe(hypothesis, cut, final), lambda: self.case.trials_left
            )
            cure = await search.run(thorough)
        except Gated as gated:
            return await self._offer(hypothesis, gated.fix)
        return await self._commit_proven(hypothesis, cure) if cure else None

    def _proposal(self, hypothesis: Hypothesis, fix: Fix) -> Proposal:
        return Proposal(ref=self.case.ref, fix=fix, investigator=hypothesis.investigator, cause=hypothesis.cause)

    async def _assess(self, hypothesis: Hypothesis, fix: Fix) -> Assessment:
        if fix.id not in self._seen:
            self._seen[fix.id] = await run_here(assess, self._proposal(hypothesis, fix), f"assess: {fix.summary}")
        return self._seen[fix.id]

    async def _probe(self, hypothesis: Hypothesis, fix: Fix, final: bool) -> bool:
        seen = await self._assess(hypothesis, fix)
        if seen.problem:
            return False
        if seen.result in self.case.tried:
            return self.case.tried[seen.result].healed
        if not seen.gate.may_trial or seen.result in self.case.ruled_out:
            raise Gated(fix)
        return (await run_trial(self.case, self._proposal(hypothesis, fix), seen, final)).healed

    async def _commit_untried(self, hypothesis: Hypothesis, fix: Fix) -> Proposal | None:
        proposal, seen = self._proposal(hypothesis, fix), await self._assess(hypothesis, fix)
        if seen.result in self.case.tried or seen.result in self.case.ruled_out:
            return None
        seen = await reviewed(self.case, proposal, seen)
        if seen.gate.level != "auto":
            return await self._offer(hypothesis, fix)
        return proposal if await commit(self.case, proposal, seen) else None

    async def _commit_proven(self, hypothesis: Hypothesis, fix: Fix) -> Proposal | None:
        case, proposal, seen = self.case, self._proposal(hypothesis, fix), await self._assess(hypothesis, fix)
        if seen.result in case.ruled_out:
            return None
        proof = case.tried[seen.result]
        if proof.verdict != "proven" and case.may_control:
            proof = await run_trial(case, proposal, seen, final=True)
        if not proof.healed:
            return None
        seen, grant = await reviewed(case, proposal, seen), None
        if seen.gate.level != "auto" and not (grant := await waiting.for_approval(case, proposal, seen, proof)):
            return None
        return proposal if await commit(case, proposal, seen, grant) else None

    async def _ask(self, least: float) -> Proposal | None:
        due = [offer for offer in self._offers if offer[0].confidence > least]
        self._offers = [offer for offer in self._offers if offer[0].confidence <= least]
        for hypothesis, fix in due:
            if cure := await self._offer(hypothesis, fix):
                return cure
        return None

    async def _offer(self, hypothesis: Hypothesis, fix: Fix) -> Proposal | None:
        """One approval covers the trial and, if it heals, the commit: whole and uncut."""
        case, proposal, seen = self.case, self._proposal(hypothesis, fix), await self._assess(hypothesis, fix)
        if seen.problem or seen.result in case.tried or seen.result in case.ruled_out:
            return None
        if seen.gate.level == "never":
            await self._suggest(proposal, seen)
            return None
        if case.rejections >= MOST_REJECTIONS:
            return None
        case.require_budget()
        seen = await reviewed(case, proposal, seen)
        grant: Grant | None = await waiting.for_approval(case, proposal, seen, None)
        if grant is None:
            return None
        controllable = fix.parts and not seen.irreversible and case.may_control
        if controllable and not (await run_trial(case, proposal, seen, final=True, grant=grant)).healed:
            return None
        return proposal if await commit(case, proposal, seen, grant) else None

    async def _suggest(self, proposal: Proposal, seen: Assessment) -> None:
        self.case.ruled_out.add(seen.result)
        self._suggested += 1
        if self._suggested <= MOST_SUGGESTIONS:
            text = f"suggested, not tried ({'; '.join(seen.gate.reasons)}): {proposal.fix.summary}"
            diff = await run_here(show_diff, proposal, "show the suggestion")
            await self.case.note("suggestion", proposal.investigator, text, None, diff=diff, cause=proposal.cause)
