"""Decides whether the first model investigator's answer is enough, and when the models hand over to a person."""

from collections.abc import Sequence

from mayday.rules.approval.assessment import Assessment
from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.investigation.hypothesis import Hypothesis

SURE = 0.7


def _is_sure(hypothesis: Hypothesis) -> bool:
    return hypothesis.confidence >= SURE and bool(hypothesis.evidence)


def doubt(
    opening: Hypothesis | None, assessment: Assessment | None, most_risk: float, diagnosis: Diagnosis | None
) -> str | None:
    """Returns why the other investigators are needed, or None. `assessment` is that of the opening's fix."""
    if opening is None:
        return "staked no hypothesis"
    if not _is_sure(opening):
        return f"is only {opening.confidence:.0%} sure" if opening.evidence else "cites no evidence"
    if assessment is None:  # other tools may reach a fix, unless the probes too say that no edit can help
        leading = diagnosis.leading if diagnosis else None
        return None if leading and leading.rules_out_edits else "found no fix with its own tools"
    doubts = {
        "has a fix that no longer applies": assessment.problem is not None,
        "has a fix that cannot be undone": assessment.irreversible,
        "has a fix that may only hide the failure": bool(assessment.objections),
        f"has a fix with a risk of {assessment.risk.score:g}": assessment.risk.score > most_risk,
    }
    return next((reason for reason, holds in doubts.items() if holds), None)


def hands_over(staked: Sequence[Hypothesis]) -> bool:
    """Returns whether the models know the cause, and agree that no fix is in reach."""
    return all(each.fix is None for each in staked) and any(map(_is_sure, staked))
