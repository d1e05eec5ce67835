"""The Reviewer's turn, before a fix is committed or shown to a person."""

from temporalio import workflow
from temporalio.exceptions import FailureError, is_cancelled_exception

from activities.gate import Proposal
from activities.review import Hearing, review, write_retrospective
from mayday.rules.assessment import Assessment
from workflows.case import Case
from workflows.presets import run, run_here


async def reviewed(case: Case, proposal: Proposal, seen: Assessment) -> Assessment:
    """The same assessment, with a stricter gate if an objection stays open."""
    if not seen.objections and not seen.model_reviews:
        return seen
    return await run(review, Hearing(proposal=proposal, seen=seen), f"review: {proposal.fix.summary}")


async def retrospect(case: Case) -> None:
    """After the incident has closed: how late it was noticed, and the check that would have caught it sooner."""
    try:
        await run_here(write_retrospective, case.ref, "look back")
    except FailureError as error:
        if is_cancelled_exception(error):
            raise
        workflow.logger.warning("no retrospective: %s", error.cause or error)  # people must still hear of the end
