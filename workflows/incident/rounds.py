"""The rounds of an incident: diagnose, dispatch, investigate, trial, commit and learn."""

from temporalio import workflow

from activities.incident.diagnosing import GivingUp, diagnose, explain_giving_up, wait_out_grace
from mayday.rules.diagnosis.restraint import reload_goes_first
from mayday.rules.status import Status
from mayday.tools.api.messages import Diagnosed
from workflows.incident import format_1
from workflows.incident.case import Case
from workflows.incident.steps import RELOAD, brief, investigate_and_trial, report, resolve
from workflows.investigation.format_1 import Format1Society
from workflows.investigation.society import Society
from workflows.presets import run, run_here
from workflows.trial.adjudicator import Adjudicator


async def heal(case: Case) -> Status:
    """Raises an Interrupt unless the incident is resolved, or only reported."""
    case.diagnoses = workflow.patched("diagnosis-first")
    society = Society(case) if case.diagnoses else Format1Society(case)
    try:
        return await (_rounds if case.diagnoses else format_1.rounds)(case, society, Adjudicator(case))
    finally:
        society.adjourn()


async def _rounds(case: Case, society: Society, adjudicator: Adjudicator) -> Status:
    if await brief(case, diagnosed=await _diagnose_and_give_grace(case)):
        return await report(case, society)
    if case.terms.reload_first and case.brief.diagnosis and reload_goes_first(case.brief.diagnosis):
        if cure := await adjudicator.attempt(RELOAD):
            return await resolve(case, cure)
        await brief(case, same_round=True)  # what the reload said is evidence
    return await investigate_and_trial(case, society, adjudicator)


async def _diagnose_and_give_grace(case: Case) -> Diagnosed | None:
    """Returns the diagnosis, unless the service was waited for and so must be looked at again."""
    diagnosed = await run(diagnose, case.ref, "diagnose")
    if not any(finding.gets_grace for finding in diagnosed.diagnosis.findings):
        return diagnosed
    await run(wait_out_grace, case.ref, "leave it alone while it starts")
    return None


async def explained(case: Case, reason: str) -> str:
    """Why Mayday gives up, led by the cause. Call it before the stakes are settled."""
    if not case.diagnoses:
        return reason
    refuted = case.log.current_fixes(only_refuted=True)
    undoings = [each.fix for each in case.staked if each.grounds == "change" and each.fix]
    order = GivingUp(
        ref=case.ref,
        reason=reason,
        findings=tuple(each for each in case.staked if each.fix is None),
        edits_refuted=any(fix.id in refuted for fix in undoings),
    )
    return await run_here(explain_giving_up, order, "say why")
