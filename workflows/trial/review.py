"""The Reviewer's turn, before a fix is committed or shown to a person."""

from activities.incident.gate import Proposal
from activities.incident.review import Hearing, review
from mayday.rules.approval.assessment import Assessment
from workflows.incident.case import Case
from workflows.presets import run


async def reviewed(case: Case, proposal: Proposal, assessment: Assessment) -> Assessment:
    """The same assessment, with a stricter gate if an objection stays open."""
    if not assessment.objections and not assessment.model_reviews:
        return assessment
    return await run(review, Hearing(proposal=proposal, assessment=assessment), f"review: {proposal.fix.summary}")
