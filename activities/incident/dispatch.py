"""The Dispatcher: looks at the service, classifies the failure and writes the brief."""

import time

from temporalio import activity

from activities.host import Ref, host, note, stored, tool
from activities.incident.diagnosing import diagnose
from activities.incident.recovery import is_superseded
from mayday.config import Service
from mayday.rules import events
from mayday.rules.approval.gate import Level
from mayday.rules.diagnosis.categories import classify, error_signature
from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.fixes.fix import Fix
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.health import Health
from mayday.rules.investigation.hypothesis import Brief
from mayday.rules.value import Value, clip
from mayday.store import services
from mayday.store.incident import incidents, learning
from mayday.tools.api import table
from mayday.tools.api.client import ToolRefused
from mayday.tools.api.messages import Diagnosed, Survey


class Terms(Value):
    """The settings that an incident's workflow decides by. They are read again at every round."""

    life: int = 1
    soak: float = 0
    control: bool = True
    trials: int = 0
    reloads: int = 0
    seconds: float = 0
    remind: float = 1800
    reload_first: bool = False
    notifies: bool = False  # unknown until the first brief
    shadow: bool = False
    action: Level = "auto"


class Dispatch(Value):
    ref: Ref
    round: int
    attempts: tuple[Attempt, ...] = ()
    notes: tuple[str, ...] = ()
    diagnoses: bool = False
    diagnosed: Diagnosed | None = None  # one that has just been made


class Dispatched(Value):
    brief: Brief
    terms: Terms
    alerted: bool = False
    paused: bool = False
    taken_by: str | None = None
    closed: bool = False
    restless: tuple[str, ...] = ()
    stuck: str | None = None


class Look(Value):
    ref: Ref
    fix: Fix | None = None  # one that is waiting for approval
    is_spent: bool = False  # the incident has no trial left


class Looked(Value):
    health: Health
    stale: str | None = None  # why that fix no longer applies
    stuck: str | None = None
    paused: bool = False
    taken_by: str | None = None
    superseded: bool = False  # the incident's own failure has ended, and this is another


async def revert_leftovers(ref: Ref) -> tuple[str, ...]:
    """Reverts what an earlier run of the workflow left applied. Only the service's open incident may do so."""
    issued = time.time()
    if (await stored(services.standing, ref.service)).incident != ref.incident:
        return ()
    return (await tool(table.revert_unattended, ref.service, issued=issued)).lines


async def _revert_and_survey(ref: Ref) -> Survey:
    """A trial that was left applied would falsify the survey."""
    await revert_leftovers(ref)
    return await tool(table.survey, ref.service)


async def health_now(ref: Ref) -> Health:
    """From the checks, or from the last patrol if the tool that runs them is broken."""
    try:
        return (await tool(table.observe, ref.service, until="once")).health
    except ToolRefused:
        service = await stored(services.get, ref.service)
        return Health.model_validate(service and service.health)


@activity.defn(name="dispatch")
async def dispatch(order: Dispatch) -> Dispatched:
    ref = order.ref
    survey = await _revert_and_survey(ref)
    incident = await stored(incidents.get, ref.incident)
    assert incident
    alerts = await stored(incidents.claim_alerts, ref.incident)
    health, category = survey.health, classify(survey.health, survey.errors)
    precedents = await stored(learning.precedents, ref.service, health.signature, error_signature(survey.errors))
    brief = Brief(
        incident=ref.incident,
        service=ref.service,
        round=order.round,
        category=category,
        health=health,
        errors=survey.errors,
        changed=survey.changed,
        precedents=tuple(precedents),
        attempts=order.attempts,
        diagnosis=await _diagnosis(order, health),
        notes=(*(f"Alert: {alert}" for alert in alerts), *order.notes),
    )
    standing = await stored(services.standing, ref.service)
    held_off = standing.paused or standing.taken_by
    if not (incident.closed_at or held_off or survey.restless or survey.stuck) and (alerts or not health.healthy):
        await stored(incidents.classify, ref.incident, category)
        shown = brief.model_dump(
            mode="json",
            exclude={"attempts": True, "reopened": True, "diagnosis": True, "precedents": {"__all__": {"fix"}}},
        )
        text = clip(f"round {order.round}, a failure of the kind `{category}`: {health.summary}", 400)
        await note(ref, events.Briefed(seconds=survey.seconds, **shown), "dispatcher", text, status="investigating")
    return Dispatched(
        brief=brief,
        terms=await _terms(host().service(ref.service), incident.life, brief),
        alerted=bool(alerts),
        paused=standing.paused,
        taken_by=standing.taken_by,
        closed=incident.closed_at is not None,
        restless=survey.restless,
        stuck=survey.stuck,
    )


async def _diagnosis(order: Dispatch, health: Health) -> Diagnosis | None:
    """The diagnosis that has just been made will do, unless the files or the failure have changed since."""
    made = order.diagnosed
    if made and (made.health.state, made.health.signature) == (health.state, health.signature):
        return made.diagnosis
    return (await diagnose(order.ref)).diagnosis if order.diagnoses else None


async def _terms(service: Service, life: int, brief: Brief) -> Terms:
    return Terms(
        life=life,
        soak=service.policy.soak,
        control=service.policy.control,
        trials=service.contract.trials,
        reloads=service.contract.reloads,
        seconds=service.contract.time,
        remind=service.policy.remind,
        reload_first=service.reload is not None and service.policy.action == "auto" and not await _is_known(brief),
        action=service.policy.action,
        shadow=service.shadow is not None,
        notifies=bool(host().config.current.notify),
    )


async def _is_known(brief: Brief) -> bool:
    """The very lines that an earlier fix replaced are back. That fix's control will rule the reload out."""
    if "recall" in host().config.current.investigators.off:
        return False
    for precedent in brief.precedents:
        if precedent.fix.changes and (await tool(table.rebase_fix, brief.service, fix=precedent.fix)).fix:
            return True
    return False


@activity.defn(name="look")
async def revert_and_look(order: Look) -> Looked:
    """Gives a waiting incident a fresh look at its service."""
    try:
        survey = await _revert_and_survey(order.ref)
    except ToolRefused:  # an incident on which Mayday has failed must still be able to recover, or be dismissed
        survey = Survey(health=await health_now(order.ref))
    await stored(incidents.claim_alerts, order.ref.incident)
    stale = (await tool(table.preview, order.ref.service, fix=order.fix)).problem if order.fix else None
    standing = await stored(services.standing, order.ref.service)
    return Looked(
        health=survey.health,
        stale=stale,
        stuck=survey.stuck,
        paused=standing.paused,
        taken_by=standing.taken_by,
        superseded=not survey.stuck and await is_superseded(order.ref, survey.health, order.is_spent),
    )
