"""The Parliament's activities: an incident claims and releases a slot, and the Parliament rules on the claims."""

import asyncio
import contextlib
import time
from collections.abc import Iterable
from datetime import timedelta

from temporalio import activity
from temporalio.client import WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from activities import signals
from activities.host import Ref, announce, host, stored
from activities.parliament.advocate import invite
from activities.trial import permits
from mayday.rules.parliament.motion import Claim, Limits, Verdict
from mayday.rules.parliament.slots import Reservation
from mayday.rules.value import Value
from mayday.store import services
from mayday.store.incident import incidents
from mayday.store.parliament import slots

# Histories store these names, so they must not change.
PARLIAMENT = "parliament"
SIT = "sit"  # to the Parliament: a claim has come, or a slot is free
RULED = "ruled"  # to an incident: the store holds a verdict

RPC_TIMEOUT = timedelta(seconds=5)
ROLL_CALL_SECONDS = 2  # Temporal is asked whether a slot's holder still runs only after this long


class SlotRequest(Value):
    ref: Ref
    id: str
    commit: bool = False
    restarts: int = 0
    spare: int = 0
    risk: float = 0
    permit: str | None = None  # the digest of the trial that it is for


class Release(Value):
    turn: SlotRequest
    used: bool


class SlotAnswer(Value):
    verdict: Verdict | None = None  # None until the Parliament has sat
    reason: str = ""
    governed: bool = True
    after_dependency: bool = False


def parliament_workflow(task_queue: str) -> str:
    return f"{PARLIAMENT}-{task_queue}"


def _limits() -> Limits | None:
    settings = host().config.current.parliament
    return Limits.model_validate(settings, from_attributes=True) if settings.enabled else None


@activity.defn(name="propose_turn")
async def propose_turn(turn: SlotRequest) -> SlotAnswer:
    """Enters the incident's claim to a slot. A repeated call reads the verdict on that claim."""
    info, limits = activity.info(), _limits()
    if turn.permit:
        await permits.issue(turn.ref, turn.permit)
    if limits is None:
        await _tell((await stored(slots.dissolve, info.task_queue)).waiting)
        return SlotAnswer(verdict="granted", governed=False)
    service = host().service(turn.ref.service)
    wanted = turn.model_dump(include={"commit", "restarts", "spare", "risk"})
    claim = Claim(**turn.ref.model_dump(), **wanted, asked_at=time.time(), impact=service.impact)
    asked = Reservation(turn=turn.id, run=info.workflow_run_id or "", claim=claim)
    reservation = await stored(slots.propose, info.task_queue, limits, asked)
    if reservation is None:  # the incident is closed, so its apply writes nothing
        return SlotAnswer(verdict="granted", governed=False)
    if reservation.verdict is None:
        await _patrol_unseen(turn.ref, service.depends_on)
    if reservation.waits:
        await _convene()
    return SlotAnswer(verdict=reservation.verdict, reason=reservation.reason, after_dependency=reservation.was_behind)


@activity.defn(name="release_turn")
async def release_turn(order: Release) -> None:
    turn = order.turn
    if await stored(slots.release, activity.info().task_queue, turn.ref.incident, turn.id, order.used):
        await _convene()


@activity.defn(name="sit")
async def sit(parliament: str) -> bool:
    """Rules on the waiting claims. Returns True while any incident still waits for a final verdict."""
    limits = _limits()
    if limits is None:
        await _tell((await stored(slots.dissolve, parliament)).waiting)
        return False
    reservations = (await stored(slots.bookings, parliament)).reservations.values()
    silent = [
        reservation
        for reservation in reservations
        if not reservation.waits and time.time() > reservation.ruled_at + ROLL_CALL_SECONDS
    ]
    dead = [
        reservation.run
        for reservation, gone in zip(silent, await asyncio.gather(*map(_is_dead, silent)), strict=True)
        if gone
    ]
    sitting = await stored(slots.sit, parliament, limits, dead)
    unheard = [
        reservation
        for reservation in sitting.bookings.reservations.values()
        if not reservation.waits and not reservation.heard
    ]
    await _tell(unheard)
    for incident, event in sitting.told:
        announce(incident, event.text)
        if event.data["verdict"] != "granted":
            await invite(
                Ref(incident=incident, service=sitting.bookings.reservations[incident].claim.service),
                event.data["ruling"],
            )
    return bool(unheard or sitting.bookings.waiting)


async def _convene() -> None:
    """Wakes the Parliament. If the signal is lost, each waiting incident asks again in a while."""
    queue = activity.info().task_queue
    with contextlib.suppress(RPCError):
        await activity.client().start_workflow(
            PARLIAMENT,
            id=parliament_workflow(queue),
            task_queue=queue,
            task_timeout=timedelta(seconds=3),
            start_signal=SIT,
            static_summary="settles what incidents compete for",
            rpc_timeout=RPC_TIMEOUT,
        )


async def _signal(workflow_id: str, name: str) -> None:
    with contextlib.suppress(RPCError):
        await activity.client().get_workflow_handle(workflow_id).signal(name, rpc_timeout=RPC_TIMEOUT)


async def _tell(reservations: Iterable[Reservation]) -> None:
    await asyncio.gather(
        *(_signal(signals.incident_workflow(reservation.claim.incident), RULED) for reservation in reservations)
    )


async def _patrol_unseen(ref: Ref, names: Iterable[str]) -> None:
    """Has dependencies patrolled now, so that a claim need not wait for their next patrol to learn if they fail too."""
    incident = await stored(incidents.get, ref.incident) if names else None
    for name in names:
        row = await stored(services.get, name)
        if incident and row and row.state != "failing" and row.patrolled_at and row.patrolled_at < incident.opened_at:
            await _signal(signals.service_workflow(name), signals.PATROL_NOW)


async def _is_dead(reservation: Reservation) -> bool:
    """Returns whether the run behind a reservation is gone. A terminated or reset run never releases its slot."""
    handle = activity.client().get_workflow_handle(
        signals.incident_workflow(reservation.claim.incident), run_id=reservation.run
    )
    try:
        return (await handle.describe(rpc_timeout=RPC_TIMEOUT)).status != WorkflowExecutionStatus.RUNNING
    except RPCError as error:
        return error.status == RPCStatusCode.NOT_FOUND
