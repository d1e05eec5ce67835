"""The steps that the flows of all formats share."""

from activities.incident.dispatch import Dispatch, dispatch
from activities.incident.gate import Proposal
from mayday.rules import events
from mayday.rules.fixes.fix import RELOAD_ONLY
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.status import Status
from mayday.tools.api.messages import Diagnosed
from workflows.incident import learning
from workflows.incident.case import Case
from workflows.incident.interrupts import Closed, GaveUp, Moved, Passing, Paused, Stuck, TakenOver
from workflows.investigation.society import MOST_ROUNDS, Society
from workflows.notice import notify
from workflows.presets import run
from workflows.trial.adjudicator import Adjudicator

QUOTED_ATTEMPTS = 12
LARGEST_QUOTED_FIX = 8
RELOAD = Hypothesis(investigator="adjudicator", cause="A reload alone may heal it.", confidence=0.5, fix=RELOAD_ONLY)


async def investigate_and_trial(case: Case, society: Society, adjudicator: Adjudicator) -> Status:
    for _ in range(MOST_ROUNDS):
        before = len(case.log.attempts) + len(case.notes)
        if cure := await adjudicator.pursue(await society.investigate()):
            return await resolve(case, cure)
        if not society.has_more(learned=len(case.log.attempts) + len(case.notes) > before):
            break
        await brief(case)
    if cure := await adjudicator.last_resorts():
        return await resolve(case, cure)
    raise GaveUp(adjudicator.why_not())


async def brief(case: Case, same_round: bool = False, diagnosed: Diagnosed | None = None) -> bool:
    """Begins a round. Returns True if the checks pass, and only an alert says otherwise."""
    first = not case.briefs
    case.round += not same_round
    attempts = [attempt for attempt in case.log.attempts if len(attempt.fix.parts) <= LARGEST_QUOTED_FIX]
    order = Dispatch(
        ref=case.ref,
        round=case.round,
        attempts=tuple(attempts[-QUOTED_ATTEMPTS:]),
        notes=tuple(case.notes[-5:]),
        diagnoses=case.diagnoses,
        diagnosed=diagnosed,
    )
    found = await run(dispatch, order, f"dispatch round {case.round}")
    if found.closed:
        raise Closed
    if case.briefs and found.brief.health.state != case.brief.health.state:
        case.log.forget_trials()
    case.terms = found.terms
    reopened = {attempt.fix.id for attempt in order.attempts} - case.log.current_fixes()
    case.briefs = [*case.briefs[:1], found.brief.model_copy(update={"reopened": tuple(sorted(reopened))})]
    case.symptoms |= found.brief.health.symptoms
    if first and not case.diagnoses:
        await notify(case, "opened")
    if found.stuck:
        raise Stuck(found.stuck)
    if found.alerted and not case.symptoms:
        return True
    if found.brief.health.healthy:
        raise Passing
    if found.taken_by:
        raise TakenOver(found.taken_by)
    if found.paused:
        raise Paused
    if found.restless:
        raise Moved(f"{', '.join(found.restless)} keeps changing")
    return False


async def report(case: Case, society: Society) -> Status:
    hypotheses = await society.investigate(everyone=True)
    likely = f" The likeliest cause: {hypotheses[0].cause}" if hypotheses and hypotheses[0].confidence >= 0.5 else ""
    text = f"reported: every check passes, so nothing could prove a fix, and nothing was changed.{likely}"
    await case.note(events.Reported(), "verifier", text, "reported")
    return "reported"


async def resolve(case: Case, cure: Proposal) -> Status:
    await learning.from_cure(case, cure)
    text = f"resolved: {cure.fix.summary}; every check passed through a soak of {case.terms.soak:g} s"
    await case.note(events.Resolved(trials=case.trials, reloads=case.spent.reloads), "verifier", text, "resolved")
    return "resolved"
