"""Assessing a fix, and asking a person about it."""

from temporalio import activity

from activities.host import Ref, announce, host, step_key, stored, tool
from activities.incident.diagnosing import revise
from mayday.models.chain import chain
from mayday.rules import events
from mayday.rules.approval.assessment import Assessment
from mayday.rules.approval.gate import strictest
from mayday.rules.approval.review import gate_before_trial
from mayday.rules.approval.risk import Exposure, gate_for_risk, score
from mayday.rules.diagnosis.diagnosis import Layer
from mayday.rules.diagnosis.revision import after_proof
from mayday.rules.fixes.fix import Fix
from mayday.rules.value import Value, short_hash
from mayday.store import services, views
from mayday.store.incident import approvals, diagnoses, incidents
from mayday.store.incident.review import opening_health
from mayday.tools.api import table


class Proposal(Value):
    ref: Ref
    fix: Fix
    investigator: str
    cause: str
    layer: Layer | None = None  # where the cause lies if this fix heals


class Request(Value):
    proposal: Proposal
    assessment: Assessment
    trial: int | None = None  # the one in which it healed
    verdict: str | None = None


class Heard(Value):
    state: str
    reason: str = ""


@activity.defn(name="assess")
async def assess(proposal: Proposal) -> Assessment:
    ref, config = proposal.ref, host().config.current
    preview = await tool(table.preview, ref.service, fix=proposal.fix)
    if preview.problem:
        return Assessment(problem=preview.problem)
    service = host().service(ref.service)
    health = await stored(opening_health, ref.incident)  # not the latest, so that one fix has one score
    checks = sum(not check.advisory for check in service.check)
    exposure = Exposure(
        reloads=preview.reloads,
        passing=max(0, checks - len(health.failing)) if health else 0,
        checks=checks,
        dependents=sum(ref.service in other.depends_on for other in config.service),
    )
    risk = score(preview.parts, exposure, preview.record)
    over_risk = gate_for_risk(risk, service.contract.risk, service.contract.over_risk)
    areas = {part.area for part in preview.parts}
    return Assessment(
        gate=strictest([preview.gate, over_risk, gate_before_trial(preview.objections)]),
        risk=risk,
        objections=preview.objections,
        model_reviews=any(part.is_new for part in preview.parts) and bool(chain(config, "reviewer")),
        part_gates=preview.part_gates,
        result=preview.result,
        irreversible=preview.irreversible,
        controllable=preview.controllable,
        reloads=preview.reloads,
        layer="code" if "code" in areas else "config" if "config" in areas else None,
    )


async def revise_after_proof(proposal: Proposal, kept: bool) -> None:
    if diagnosis := diagnoses.of(await stored(incidents.get, proposal.ref.incident)):
        await revise(proposal.ref, after_proof(diagnosis, proposal.fix, proposal.layer, proposal.cause, kept))


@activity.defn(name="show_diff")
async def show_diff(proposal: Proposal) -> str:
    """For a suggestion, which is never applied."""
    return (await tool(table.preview, proposal.ref.service, fix=proposal.fix)).diff[:20_000]


@activity.defn(name="request_approval")
async def request_approval(request: Request) -> str | None:
    """The approval's id, or None if the fix no longer applies."""
    proposal = request.proposal
    preview = await tool(table.preview, proposal.ref.service, fix=proposal.fix)
    if preview.problem or (await stored(services.standing, proposal.ref.service)).taken_by:
        return None
    if request.verdict:
        await revise_after_proof(proposal, kept=False)
    approval = short_hash(step_key(proposal.fix.id))
    rejection = await _rejection(proposal, preview.diff)
    asked = events.ApprovalRequested(
        approval=approval,
        diff=preview.diff,
        fix=proposal.fix.summary,
        investigator=proposal.investigator,
        cause=proposal.cause,
        trial=request.trial,
        verdict=request.verdict,
        rejected_before=rejection,
        **request.assessment.shown,
    )
    text = f"needs approval: {proposal.fix.summary} ({request.verdict or 'not tried yet'})"
    if rejection:
        text += f"; {rejection.by} rejected it before" + (f": {rejection.reason}" if rejection.reason else "")
    await stored(approvals.request, proposal.ref.incident, proposal.fix.id, asked, text)
    announce(proposal.ref.incident, text)
    return approval


async def _rejection(proposal: Proposal, diff: str) -> events.Rejection | None:
    last = await stored(approvals.last_rejection, proposal.ref.service, proposal.fix.id, diff)
    if last is None:
        return None
    at = views.iso(last.decided_at) or ""
    return events.Rejection(by=last.decided_by or "", reason=last.reason, at=at, incident=last.incident_id)


@activity.defn(name="hear_decision")
async def hear_decision(approval_id: str) -> Heard:
    approval = await stored(approvals.hear, approval_id)
    return Heard(state=approval.state, reason=approval.reason) if approval else Heard(state="withdrawn")
