"""The times at which an incident waits: for a person, for a resume, or to see a recovery last."""

from temporalio import workflow

from activities.incident.diagnosing import diagnose
from activities.incident.dispatch import Look, revert_and_look
from activities.incident.ending import Dismissal, dismiss, retry_reverts
from activities.incident.gate import Proposal, Request, hear_decision, request_approval
from activities.incident.record import PauseQuestion, begin_life, hear_answer, is_paused
from activities.incident.recovery import watch_recovery
from activities.trial.steps import Grant
from mayday.rules import events
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.health import Health
from mayday.rules.status import Status
from workflows.incident.case import Case, Spent
from workflows.incident.continuing import Wait, shorten_history
from workflows.incident.interrupts import Closed, Moved, Passing, Stuck, Superseded
from workflows.notice import notify
from workflows.presets import run, run_here
from workflows.trial.candidates import Candidate

LONGEST_REMINDER = 86400
# The Watchman tells of a resume; this is only in case it cannot. It backs off, or a long pause would fill the history.
FIRST_RESUME_POLL, LONGEST_RESUME_POLL = 60, 6 * 3600
FIRST_PROBE, LONGEST_PROBE = 15, 6 * 3600  # seconds until a cause outside the service is looked at again


async def for_approval(case: Case, candidate: Candidate, proof: Attempt | None) -> Grant | None:
    """None if a person rejects it. It waits for as long as that takes."""
    proposal, assessment = candidate.proposal, candidate.assessment
    trial, verdict = (proof.number, proof.verdict) if proof else (None, None)
    request = Request(proposal=proposal, assessment=assessment, trial=trial, verdict=verdict)
    approval = await run(request_approval, request, f"ask a person: {proposal.fix.summary}")
    if approval is None:
        raise Moved("the files changed before a person could be asked")
    await notify(case, "needs_approval")
    remind = case.terms.remind
    while True:
        if not await case.wait(remind):
            remind = min(2 * remind, max(LONGEST_REMINDER, case.terms.remind))
            await case.note(events.Reminded(), "verifier", f"still waiting for approval: {proposal.fix.summary}")
            await notify(case, "reminder")
        case.nudged = False
        heard = await run_here(hear_decision, approval, "read the decision")
        if heard.state == "approved":
            await for_resume(case)
            return Grant(approval=approval, user=case.new_id("approved"), result=assessment.result)
        if heard.state == "rejected":
            case.rejections += 1
            case.log.rule_out(assessment.result)
            case.notes.append(
                f"A person rejected `{proposal.fix.summary}`" + (f": {heard.reason}" if heard.reason else ".")
            )
            return None
        if heard.state == "withdrawn":
            raise Moved("the approval was withdrawn")
        if case.news:
            await _withdraw_if_outdated(case, proposal, approval)


async def _withdraw_if_outdated(case: Case, proposal: Proposal, approval: str) -> None:
    case.news = False
    now = await run(revert_and_look, Look(ref=case.ref, fix=proposal.fix), "is the approval still needed?")
    if now.superseded:
        raise Superseded(now.health)
    new_failure = case.fails_anew(now.health) and not case.nudged  # a decision that has just come is heard first
    reason = now.stuck or now.stale or ("the service fails in a new way" if new_failure else None)
    if reason or now.health.healthy:
        text = f"the approval is withdrawn: {reason or 'every check passes'}"
        await case.note(events.Withdrawn(approval=approval), "verifier", text, "investigating")
        raise Stuck(now.stuck) if now.stuck else Passing() if now.health.healthy else Moved(reason)


async def for_resume(case: Case, before_write: bool = False) -> None:
    question = PauseQuestion(incident=case.ref.incident, service=case.ref.service, before_write=before_write)
    if not await run_here(is_paused, question, "is it paused?"):
        return
    await case.note(events.PauseBegan(), "watchman", "paused: Mayday changes nothing until the service is resumed")
    poll = FIRST_RESUME_POLL
    while await run_here(is_paused, question, "is it still paused?"):
        await case.wait(poll)
        poll = min(2 * poll, LONGEST_RESUME_POLL)
        case.nudged = case.news = False
    await case.note(events.PauseEnded(), "watchman", "resumed")


async def for_recovery(case: Case) -> Status | None:
    held = await run(watch_recovery, case.ref, "does the recovery last?")
    if held.superseded:
        return await give_way(case, held.health)
    if held.cut_short or not held.health.healthy:
        case.symptoms |= held.health.symptoms
        return None
    text = "recovered: every check passes again, through no fix of Mayday's"
    await case.note(events.Recovered(health=held.health), "verifier", text, "recovered")
    return "recovered"


async def give_way(case: Case, health: Health) -> Status:
    """Ends the incident, so that the Watchman opens another, with a budget of its own, for what fails now."""
    text = "recovered: every check passed again. What fails now is a different failure, and gets an incident of its own"
    await case.note(events.Recovered(health=health, superseded=True), "verifier", text, "recovered")
    return "recovered"


async def for_person(case: Case, status: Status, reason: str, own_failure: bool = False) -> Status | None:
    """Returns the status in which the incident ends, or None to investigate again."""
    now = await run(revert_and_look, Look(ref=case.ref), "a last look")
    if now.stuck:
        status, reason = "needs_attention", now.stuck
    elif status == "inconclusive" and now.superseded:
        return await give_way(case, now.health)
    elif status == "inconclusive" and now.health.healthy and (ending := await for_recovery(case)):
        return ending
    case.symptoms |= now.health.symptoms
    event: events.Event = events.Inconclusive(reason=reason, own_failure=own_failure)
    if status != "inconclusive":
        event = events.NeedsAttention(reason=reason)
    await case.note(event, "adjudicator", f"{status.replace('_', ' ')}: {reason}", status)
    # The Watchman tells of Mayday's own failure, and nobody is called to what a person has already.
    if status != "inconclusive" or not (now.taken_by or (own_failure and workflow.patched("own-failure"))):
        await notify(case, status)
    probe_again = FIRST_PROBE if status == "inconclusive" and _lies_outside(case) else None
    return await for_answer(case, Wait(status, now.health.state, probe_again))


async def for_answer(case: Case, wait: Wait) -> Status | None:
    """Returns the status in which the incident ends, or None to investigate again."""
    status, state, probe_again = wait.status, wait.state, wait.probe_again
    while True:
        shorten_history(case, Wait(status, state, probe_again))
        if not await case.wait(probe_again) and probe_again:
            probe_again = min(2 * probe_again, LONGEST_PROBE)
            if await _cause_has_changed(case):
                case.log.forget_trials()
                case.spent.restarts = 0
                return None
            continue
        case.nudged = False
        answer = await run_here(hear_answer, case.ref, "read the answer")
        if answer.closed:
            raise Closed
        if answer.choice == "dismiss":
            await run(dismiss, Dismissal(ref=case.ref, reason="a person closed it", answered=True), "dismiss")
            return "dismissed"
        if answer.choice == "reinvestigate":
            await _begin_anew(case, answer.hint)
            return None
        news, case.news = case.news, False
        if news and status == "inconclusive":
            now = await run(revert_and_look, Look(ref=case.ref, is_spent=case.trials_left <= 0), "has it changed?")
            if now.superseded:
                return await give_way(case, now.health)
            if now.health.healthy and (ending := await for_recovery(case)):
                return ending
            if now.taken_by and not now.stuck:
                await run(diagnose, case.ref, "diagnose for the person who has it")
                continue
            if now.paused and not now.stuck:
                continue  # the resume is news too, and until then a person's answer must still be heard
            changed = case.fails_anew(now.health) or now.health.state != state
            if now.stuck or (changed and not now.health.healthy and case.trials_left > 0):
                case.log.forget_trials()
                case.spent.restarts = 0
                return None


def _lies_outside(case: Case) -> bool:
    diagnosis = case.brief.diagnosis if case.briefs else None
    return diagnosis is not None and diagnosis.layer in ("dependency", "host") and case.trials_left > 0


async def _cause_has_changed(case: Case) -> bool:
    """A dependency may be back while the service still fails as before, such as on connections that have gone stale."""
    before, now = case.brief.diagnosis, await run(diagnose, case.ref, "is the cause the same?")
    return before is not None and not now.health.healthy and now.diagnosis.found != before.found


async def _begin_anew(case: Case, hint: str) -> None:
    await run(retry_reverts, case.ref, "retry what was stuck")
    await run_here(begin_life, case.ref, "a new budget")
    case.spent, case.rejections = Spent(), 0
    case.log.allow_everything_again()
    case.notes += [f"A person's hint: {hint}"] if hint else []
