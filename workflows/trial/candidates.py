"""A fix together with its assessment. Every later step of a trial takes one of these."""

from dataclasses import dataclass, field

from activities.incident.gate import Proposal, assess
from mayday.rules.approval.assessment import Assessment
from mayday.rules.approval.gate import Gate
from mayday.rules.deploys.ties import with_tied_parts
from mayday.rules.diagnosis.revision import cause_of
from mayday.rules.fixes.fix import Fix
from mayday.rules.investigation.hypothesis import Hypothesis
from workflows.incident.case import Case
from workflows.presets import run_here


@dataclass(frozen=True)
class Candidate:
    proposal: Proposal
    assessment: Assessment

    @property
    def fix(self) -> Fix:
        return self.proposal.fix

    @property
    def result(self) -> str:
        return self.assessment.result

    def stricter(self, *gates: Gate) -> "Candidate":
        return Candidate(self.proposal, self.assessment.stricter(*gates))


@dataclass
class Assessor:
    """Assesses each fix once, whoever proposes it."""

    case: Case
    _assessments: dict[str, Assessment] = field(default_factory=dict)

    async def candidate(self, hypothesis: Hypothesis, fix: Fix) -> Candidate:
        fix = with_tied_parts(fix, hypothesis)
        proposal = Proposal(
            ref=self.case.ref, fix=fix, investigator=hypothesis.investigator, cause=cause_of(hypothesis, fix)
        )
        if fix.id not in self._assessments:
            self._assessments[fix.id] = await run_here(assess, proposal, f"assess: {fix.summary}")
        assessment = self._assessments[fix.id]
        is_an_edit = hypothesis.layer in (None, "config", "code") or hypothesis.loses_its_cause_in(fix)
        layer = assessment.layer if is_an_edit else hypothesis.layer
        return Candidate(proposal.model_copy(update={"layer": layer}), assessment)
