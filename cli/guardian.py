"""Puts back what a drill broke, as soon as the drill has ended or died. It is a process, in a session of its own."""

import contextlib
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from cli.holding import await_calm, held, open_operations
from cli.output import say
from cli.record import Record
from mayday.errors import UsageError
from mayday.onboarding.drill import sabotage
from mayday.tools.changes.undoing import undo_everywhere
from mayday.tools.site import Site

CALM_PATIENCE = 180


@contextlib.contextmanager
def guarded(config: Path, record: Record, lock: IO[bytes]) -> Iterator[None]:
    """The guardian waits for the end of a pipe, which even SIGKILL closes. It holds the drill's lock meanwhile."""
    guardian = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, config, record.state.folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
        pass_fds=[lock.fileno()],
    )
    assert guardian.stdin and guardian.stdout
    if not guardian.stdout.readline():
        raise UsageError("the process that would restore the value did not start, so nothing was broken")
    try:
        yield
    finally:
        guardian.stdin.close()
        if guardian.wait() < 0:
            restore(config, record)


def _settle(config: Path, record: Record, name: str) -> None:
    """A trial that is reverted later would bring the broken value back."""
    if open_operations(record, name) and (lock := record.state.lock("tools")):
        lock.close()
        undo_everywhere(config, record.state, None)  # Mayday is not running, so nobody else will
    deadline = time.monotonic() + CALM_PATIENCE
    await_calm(record, [name], CALM_PATIENCE)
    while any(op.stage == "soaking" for op in open_operations(record, name)) and time.monotonic() < deadline:
        time.sleep(0.2)


def _restored(site: Site) -> Iterator[str]:
    for operation in site.history.open():
        path, intact = operation.writes[0].path, sabotage.is_as_before(site, operation)
        done = sabotage.take_back(site, operation)
        if done.stuck:
            yield f"The drill could not be taken back: {done.stuck}"
        elif intact:
            yield f"{path} is as it was before the drill."
        elif done.edited:
            yield f"{path} was edited during the drill. That edit is kept, and what it left of the drill's is undone."
        else:
            yield f"The drill put {path} back itself."


def restore(config: Path, record: Record) -> None:
    lines = []
    for service in sabotage.unfinished(record.state):
        with held(record, [service.name], "mayday drill"):
            try:
                _settle(config, record, service.name)
            except UsageError as error:
                lines.append(f"{error}; look at the drill's line again afterwards")
            lines += _restored(sabotage.reopen(service, record.state, config))
    sabotage.forget(record.state)
    with contextlib.suppress(OSError):  # only now, as the terminal may be gone
        for line in lines:
            say(line, err=True)


def main(config: str, state: str) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # not SIG_IGN, which a reload would inherit
    record = Record(Path(config), Path(state))
    print("ready", flush=True)
    sys.stdin.buffer.read()
    restore(Path(config), record)


if __name__ == "__main__":
    main(*sys.argv[1:])
