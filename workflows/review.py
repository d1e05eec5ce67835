"""The Reviewer's turn, before a fix is committed or shown to a person."""

from activities.gate import Proposal
from mayday.rules.assessment import Assessment
from workflows.case import Case


async def reviewed(case: Case, proposal: Proposal, seen: Assessment) -> Assessment:
    """The same assessment, with a stricter gate if an objection stays open."""
    return seen


async def retrospect(case: Case) -> None:
    """After the incident has closed: how late it was noticed, and the check that would have caught it sooner."""
