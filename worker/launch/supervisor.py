"""Keeps child processes running, and stops them in order."""

import contextlib
import ctypes
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from mayday.errors import UsageError
from mayday.state import PART_VARIABLE
from worker.launch.forking import Forked, Forker

POLL_SECONDS, IDLE_POLL_SECONDS = 0.05, 0.125
CHORE_SECONDS = 0.25
FIRST_BACKOFF, LONGEST_BACKOFF, STEADY_SECONDS = 0.1, 10, 10
FIRST_STARTS = 4
STOP_SECONDS = 8.5
LARGEST_LOG = 10 << 20
_PR_SET_PDEATHSIG = 1
_MAYDAY = [sys.executable, "-P", "-m", "cli"]
log = logging.getLogger("mayday")


@dataclass
class Child:
    name: str
    command: Sequence[str]
    log: Path | None = None  # by default it shares our output
    environment: dict[str, str] | None = None
    before_start: Callable[[], None] | None = None
    may_start: Callable[[], bool] | None = None
    inherits: tuple[int, ...] = ()
    refusal: int | None = 2  # the exit status which means that restarting the child would not help
    advice: str = ""  # for a person, if it cannot start
    stop_seconds: float = STOP_SECONDS
    process: subprocess.Popen[bytes] | Forked | None = None
    started: float = 0
    due: float = 0
    backoff: float = FIRST_BACKOFF
    deaths: int = 0


def part(name: str, *arguments: str | Path) -> list[str]:
    """Returns the command for one part of Mayday. `-P` keeps a service's own `web/` or `cli/` from shadowing ours."""
    return [*_MAYDAY, name, *map(str, arguments)]


def stop_signals() -> list[signal.Signals]:
    """Returns the signals that stop Mayday. Closing the terminal stops it too, except under `nohup`."""
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])]


def _tied_to(parent: int) -> Callable[[], None] | None:
    """On Linux, a child is told to stop when its supervisor dies, even of SIGKILL."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl

    def tie() -> None:
        prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        if os.getppid() != parent:
            os._exit(1)

    return tie


def _last_words(path: Path | None) -> str:
    if path is None or not path.exists():
        return ""
    lines = path.read_text(errors="replace").strip().splitlines() or ["it printed nothing"]
    return f": {lines[-1][:300]}; see {path}"


class Supervisor:
    def __init__(
        self, children: Sequence[Child], chore: Callable[[], None] = lambda: None, forker: Forker | None = None
    ) -> None:
        """`chore` runs a few times a second. With a `forker`, the children that are parts of Mayday are forked."""
        self._chore, self._chore_due, self._forker = chore, 0.0, forker
        self.children = list(children)
        self.stopping = threading.Event()

    def run(self, is_ready: Callable[[], bool] = lambda: True, on_ready: Callable[[], None] = lambda: None) -> None:
        """Supervises the children until a stop signal.

        Raises UsageError if a child cannot get through its first start.
        """
        for number in stop_signals():
            signal.signal(number, lambda *_: self.stopping.set())
        ready = False
        try:
            while not self.stopping.is_set():
                self.tend(starting=not ready)
                if not ready and (ready := is_ready()):
                    on_ready()
                time.sleep(IDLE_POLL_SECONDS if ready else POLL_SECONDS)
        finally:
            self.stop()

    def tend(self, starting: bool = False) -> None:
        now = time.monotonic()
        if now >= self._chore_due:
            self._chore_due = now + CHORE_SECONDS
            self._chore()
        for child in self.children:
            if child.process and (status := child.process.poll()) is not None and not self.stopping.is_set():
                child.process, child.deaths = None, child.deaths + 1
                if starting and status > 0 and (status == child.refusal or child.deaths >= FIRST_STARTS):
                    advice = f". {child.advice}" if child.advice else ""
                    raise UsageError(f"the {child.name} could not start{_last_words(child.log)}{advice}")
                child.backoff = FIRST_BACKOFF if now - child.started > STEADY_SECONDS else child.backoff
                log.warning(
                    "the %s ended with status %d; starting it again in %.1f s", child.name, status, child.backoff
                )
                child.due, child.backoff = now + child.backoff, min(2 * child.backoff, LONGEST_BACKOFF)
            if child.process is None and now >= child.due and (child.may_start is None or child.may_start()):
                self._start(child)

    def _start(self, child: Child) -> None:
        if child.before_start:
            child.before_start()
        environment = {PART_VARIABLE: child.name} | (child.environment or {})
        child.process = self._fork(child, environment) or self._spawn(child, environment)
        child.started = time.monotonic()

    def _fork(self, child: Child, environment: dict[str, str]) -> Forked | None:
        program, arguments = list(child.command[: len(_MAYDAY)]), child.command[len(_MAYDAY) :]
        if self._forker is None or program != _MAYDAY or child.log or child.inherits:
            return None
        return self._forker.start(arguments, environment, _tied_to(os.getpid()))

    def _spawn(self, child: Child, environment: dict[str, str]) -> subprocess.Popen[bytes]:
        with contextlib.ExitStack() as files:
            output = None
            if child.log:
                large = child.log.exists() and child.log.stat().st_size > LARGEST_LOG
                with contextlib.suppress(OSError):  # on a full disk it shares our output
                    output = files.enter_context(child.log.open("wb" if large else "ab"))
            return subprocess.Popen(
                child.command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=os.environ | environment,
                pass_fds=child.inherits,
                preexec_fn=_tied_to(os.getpid()),
            )

    def stop(self) -> None:
        began = time.monotonic()
        running = sorted(((c.stop_seconds, c.process) for c in self.children if c.process), key=lambda pair: pair[0])
        for _, process in running:
            process.terminate()
        for seconds, process in running:
            try:
                process.wait(max(0, began + seconds - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
