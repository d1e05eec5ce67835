"""The flow of an incident that was opened under format 1. It has no diagnosis, and its histories must still replay."""

from mayday.rules.status import Status
from workflows.incident.case import Case
from workflows.incident.steps import RELOAD, brief, investigate_and_trial, report, resolve
from workflows.investigation.society import Society
from workflows.trial.adjudicator import Adjudicator


async def rounds(case: Case, society: Society, adjudicator: Adjudicator) -> Status:
    if await brief(case):
        return await report(case, society)
    if case.terms.reload_first:
        if cure := await adjudicator.attempt(RELOAD):
            return await resolve(case, cure)
        await brief(case, same_round=True)
    return await investigate_and_trial(case, society, adjudicator)
