"""Holding Mayday off a service, from the moment at which no trial is in flight."""

import asyncio
import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy.exc import DBAPIError
from temporalio.service import RPCError, RPCStatusCode

from activities.signals import incident_workflow
from cli.output import say
from cli.record import Record
from mayday.errors import UsageError
from mayday.store import services
from mayday.store.holds import Hold
from mayday.tools.snapshots.history import History, Operation
from temporal_client.connection import connect

LEASE_SECONDS = 20
POLL_SECONDS = 0.2
_WRITING = frozenset({"apply", "check", "check_once", "revert"})


@contextlib.contextmanager
def held(record: Record, names: Sequence[str], by: str, lease: float = LEASE_SECONDS) -> Iterator[None]:
    holds = [Hold(record.store, name, by, lease) for name in names]
    done = threading.Event()

    def keep_renewing() -> None:
        while not done.wait(min(1, lease / 4)):
            for hold in holds:
                try:
                    hold.renew()
                except DBAPIError as error:
                    say(f"mayday: cannot renew the pause of {hold.service}: {error.orig}", err=True)

    renewing = threading.Thread(target=keep_renewing, daemon=True)
    with contextlib.ExitStack() as stack:
        for hold in holds:
            hold.renew()
            stack.callback(_release, hold)
        renewing.start()
        stack.callback(renewing.join)
        stack.callback(done.set)
        yield


def _release(hold: Hold) -> None:
    with contextlib.suppress(DBAPIError):  # its lease ends it
        hold.release()


def open_operations(record: Record, name: str) -> list[Operation]:
    home = record.state.folder / "services" / name
    return History(home).open() if home.exists() else []


def _mid_change(record: Record, name: str) -> bool:
    return any(op.is_under_way for op in open_operations(record, name))


async def _about_to_write(record: Record, incident: str) -> bool:
    """A step that read "not paused" a moment ago is in no journal yet, but Temporal knows of it."""
    try:
        handle = (await connect(record.state, lazy=True)).get_workflow_handle(incident_workflow(incident))
        found = (await asyncio.wait_for(handle.describe(rpc_timeout=timedelta(seconds=5)), 5)).raw_description
    except RPCError as error:
        return error.status != RPCStatusCode.NOT_FOUND
    except (RuntimeError, TimeoutError):
        return True
    return any(child.workflow_type_name == "trial" for child in found.pending_children) or any(
        step.activity_type.name in _WRITING for step in found.pending_activities
    )


def _in_flight(record: Record, name: str) -> bool:
    standing, row = services.standing(record.store, name), services.get(record.store, name)
    if standing.incident and standing.status in ("investigating", "verifying") and row and not row.late:
        try:
            if asyncio.run(_about_to_write(record, standing.incident)):
                return True
        except UsageError as error:
            raise UsageError(
                f"{name} has an open incident, and only Temporal can tell of its trials: {error}"
            ) from None
    return _mid_change(record, name)


def await_calm(record: Record, names: Sequence[str], patience: float) -> None:
    """Call it with the services paused, so that no new trial begins."""
    deadline = time.monotonic() + patience
    for name in names:
        told = False
        while _in_flight(record, name):
            if time.monotonic() > deadline:
                raise UsageError(
                    f"a trial on {name} is still in flight after {patience:g} s;"
                    " if Mayday is not running, `mayday undo` reverts it"
                )
            if not told:
                say(f"mayday: waiting for a trial on {name} to end", err=True)
                told = True
            time.sleep(POLL_SECONDS)
