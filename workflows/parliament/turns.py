"""Waits until the Parliament grants an incident a trial slot, and releases the slot afterwards."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

from temporalio import workflow

from activities.incident.dispatch import Look, revert_and_look
from activities.parliament.slots import RULED, Release, SlotRequest, propose_turn, release_turn
from activities.trial.steps import Step
from mayday.rules.approval.assessment import Assessment
from workflows.incident.case import Case
from workflows.incident.interrupts import GaveUp, Interrupt, Moved, Passing, Superseded, TakenOver
from workflows.presets import run, run_here

# The Parliament signals its verdict. The incident still asks again, in case the signal is lost. Asking also restarts a
# Parliament whose workflow was ended.
FIRST_ASK_AGAIN, LONGEST_ASK_AGAIN = 4, 300
SHORT_WAIT = 1  # seconds; after a wait this short, the service is not checked again


@contextlib.asynccontextmanager
async def turn(case: Case, assessment: Assessment, step: Step) -> AsyncIterator[None]:
    """Holds a trial slot from the moment a fix is applied until its checks, or its trial's revert, are done."""
    mine, governed, used = _turn_for(case, assessment, step), True, False
    try:
        told = await run_here(propose_turn, mine, "ask for a turn")
        governed = told.governed
        if told.verdict != "granted":
            await _wait(case, mine)
        used = True
        yield
    except Interrupt:
        if step.trial and not used:  # nothing was tried
            case.spent.trials -= 1
        raise
    except GeneratorExit:  # garbage collection after the worker has stopped: no workflow is left to release the slot
        governed = False
        raise
    finally:
        if governed:
            await asyncio.shield(run_here(release_turn, Release(turn=mine, used=used), "give the turn back"))


def _turn_for(case: Case, assessment: Assessment, step: Step) -> SlotRequest:
    fix = step.proposal.fix
    doing = assessment.reloads + len(fix.actions)
    # A fix is irreversible as soon as one action is; the others may still have an undo to run.
    undoing = (assessment.reloads and bool(fix.changes)) + max(0, len(fix.actions) - assessment.irreversible)
    return SlotRequest(
        ref=case.ref,
        id=step.op,
        commit=step.commit,
        restarts=doing + undoing,
        spare=undoing if step.commit else 0,
        risk=assessment.risk.score,
        permit=None if step.commit else step.digest,
    )


async def _wait(case: Case, mine: SlotRequest) -> None:
    """Waits until the turn is granted. The service may recover first, especially if it waits behind a dependency."""
    ruled = asyncio.Event()
    workflow.set_signal_handler(RULED, lambda: ruled.set())
    pause, had_news = FIRST_ASK_AGAIN, False
    try:
        await _until(ruled, None, SHORT_WAIT)
        while True:
            ruled.clear()
            told = await run_here(propose_turn, mine, "read the ruling")
            if told.verdict == "refused":
                raise GaveUp(f"Finance vetoed the next step: {told.reason}")
            if told.verdict == "granted":
                break
            if case.news:
                case.news, had_news = False, True
                await _look_again(case)
            if not await _until(ruled, case, pause):
                pause = min(2 * pause, LONGEST_ASK_AGAIN)
        if told.after_dependency:
            await _look_again(case, anew=True)
    finally:
        case.news |= had_news  # a later wait for approval must still see that the service changed


async def _until(ruled: asyncio.Event, case: Case | None, seconds: float) -> bool:
    try:
        await workflow.wait_condition(lambda: ruled.is_set() or (case is not None and case.news), timeout=seconds)
    except TimeoutError:
        return False
    return True


async def _look_again(case: Case, anew: bool = False) -> None:
    now = await run(revert_and_look, Look(ref=case.ref), "does it still fail?")
    health = now.health
    if now.superseded:
        raise Superseded(health)
    if now.taken_by:
        raise TakenOver(now.taken_by)
    if health.healthy:
        raise Passing
    if anew and case.fails_anew(health):
        raise Moved("it fails in another way, now that it has waited for its dependency")
