"""The Parliament's steps: an incident proposes and releases, and the Parliament sits."""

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
from mayday.rules.parliament.motion import Claim, Limits, Verdict
from mayday.rules.parliament.slots import Seat
from mayday.rules.value import Value
from mayday.store import services
from mayday.store.incident import incidents
from mayday.store.parliament import slots

# Stored formats.
PARLIAMENT = "parliament"
SIT = "sit"  # to the Parliament: a claim has come, or a slot is free
RULED = "ruled"  # to an incident: the store holds a verdict

RPC_TIMEOUT = timedelta(seconds=5)
ROLL_CALL_SECONDS = 2  # a holder is asked after only when it has held its slot for so long


class Turn(Value):
    ref: Ref
    id: str
    commit: bool = False
    restarts: int = 0
    spare: int = 0
    risk: float = 0


class Release(Value):
    turn: Turn
    used: bool


class Told(Value):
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
async def propose_turn(turn: Turn) -> Told:
    """Asked again, it reads the verdict."""
    info, limits = activity.info(), _limits()
    if limits is None:
        await _tell((await stored(slots.dissolve, info.task_queue)).waiting)
        return Told(verdict="granted", governed=False)
    service = host().service(turn.ref.service)
    wanted = turn.model_dump(include={"commit", "restarts", "spare", "risk"})
    claim = Claim(**turn.ref.model_dump(), **wanted, asked_at=time.time(), impact=service.impact)
    asked = Seat(turn=turn.id, run=info.workflow_run_id or "", claim=claim)
    seat = await stored(slots.propose, info.task_queue, limits, asked)
    if seat is None:  # the incident is closed, so its apply writes nothing
        return Told(verdict="granted", governed=False)
    if seat.verdict is None:
        await _patrol_unseen(turn.ref, service.depends_on)
    if seat.waits:
        await _convene()
    return Told(verdict=seat.verdict, reason=seat.reason, after_dependency=seat.was_behind)


@activity.defn(name="release_turn")
async def release_turn(order: Release) -> None:
    turn = order.turn
    if await stored(slots.release, activity.info().task_queue, turn.ref.incident, turn.id, order.used):
        await _convene()


@activity.defn(name="sit")
async def sit(parliament: str) -> bool:
    """True while some incident has yet to hear a last word on its claim."""
    limits = _limits()
    if limits is None:
        await _tell((await stored(slots.dissolve, parliament)).waiting)
        return False
    seats = (await stored(slots.chamber, parliament)).seats.values()
    silent = [seat for seat in seats if not seat.waits and time.time() > seat.ruled_at + ROLL_CALL_SECONDS]
    dead = [seat.run for seat, gone in zip(silent, await asyncio.gather(*map(_is_dead, silent)), strict=True) if gone]
    sitting = await stored(slots.sit, parliament, limits, dead)
    unheard = [seat for seat in sitting.chamber.seats.values() if not seat.waits and not seat.heard]
    await _tell(unheard)
    for incident, event in sitting.told:
        announce(incident, event.text)
        if event.data["verdict"] != "granted":
            await invite(
                Ref(incident=incident, service=sitting.chamber.seats[incident].claim.service), event.data["ruling"]
            )
    return bool(unheard or sitting.chamber.waiting)


async def _convene() -> None:
    """If this is lost, each waiting incident asks again in a while."""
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


async def _tell(seats: Iterable[Seat]) -> None:
    await asyncio.gather(*(_signal(signals.incident_workflow(seat.claim.incident), RULED) for seat in seats))


async def _patrol_unseen(ref: Ref, names: Iterable[str]) -> None:
    """So that a claim need not wait out a dependency's interval to learn whether it fails too."""
    incident = await stored(incidents.get, ref.incident) if names else None
    for name in names:
        row = await stored(services.get, name)
        if incident and row and row.state != "failing" and row.patrolled_at and row.patrolled_at < incident.opened_at:
            await _signal(signals.service_workflow(name), signals.PATROL_NOW)


async def _is_dead(seat: Seat) -> bool:
    """A run that was terminated, or replaced by a reset, never releases its slot."""
    handle = activity.client().get_workflow_handle(signals.incident_workflow(seat.claim.incident), run_id=seat.run)
    try:
        return (await handle.describe(rpc_timeout=RPC_TIMEOUT)).status != WorkflowExecutionStatus.RUNNING
    except RPCError as error:
        return error.status == RPCStatusCode.NOT_FOUND
