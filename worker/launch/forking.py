"""Starts the parts as forks of the supervisor, so that the libraries they share are loaded, and kept, only once."""

import contextlib
import gc
import logging
import os
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

import setproctitle

from mayday.state import PART_PREFIX

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
log = logging.getLogger("mayday")


class Forked:
    """A forked child, with the methods of `subprocess.Popen` that the supervisor uses."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self._status: int | None = None

    def poll(self) -> int | None:
        if self._status is None:
            try:
                ended, status = os.waitpid(self.pid, os.WNOHANG)
            except ChildProcessError:  # whoever started Mayday ignores SIGCHLD, so the status is lost
                ended, status = self.pid, 0
            if ended:
                self._status = os.waitstatus_to_exitcode(status)
        return self._status

    def wait(self, timeout: float | None = None) -> int:
        began = time.monotonic()
        while (status := self.poll()) is None:
            if timeout is not None and time.monotonic() - began >= timeout:
                raise subprocess.TimeoutExpired(str(self.pid), timeout)
            time.sleep(0.005)
        return status

    def terminate(self) -> None:
        self._send(signal.SIGTERM)

    def kill(self) -> None:
        self._send(signal.SIGKILL)

    def _send(self, number: int) -> None:
        if self.poll() is None:  # once it is reaped, its id may be somebody else's
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)


class Forker:
    def __init__(self, load: Callable[[], None], main: Callable[[], None]) -> None:
        """`load` imports what the parts share, and must start no thread. `main` runs the command in `sys.argv`."""
        self._load, self._main = load, main
        # The loaded modules' files are one text, because reading many scattered ones would copy their shared pages.
        self._files: str | None = None
        self._stamp = 0

    def start(
        self, arguments: Sequence[str], environment: Mapping[str, str], prepare: Callable[[], None] | None
    ) -> Forked | None:
        """Runs `mayday ARGUMENTS` in a fork. Returns None if the part must start as a new program instead."""
        if sys.platform != "linux" or not self._is_ready():
            return None
        _flush()
        # Until the child has dropped the supervisor's handlers, they would swallow a stop signal.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
        try:
            if pid := os.fork():
                return Forked(pid)

            def run() -> None:
                _disown()
                _rename(arguments)
                if prepare:
                    prepare()
                os.environ.update(environment)
                sys.argv = ["mayday", *arguments]
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                self._main()

            _exit_after(run)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def _is_ready(self) -> bool:
        if self._files is None:
            self._files = self._preload()
            self._stamp = _stamp(self._files)
        # A fork would mix the modules in memory with those of an upgrade, or inherit a lock that a thread holds.
        is_current = bool(self._files) and _stamp(self._files) == self._stamp
        return is_current and len(os.listdir("/proc/self/task")) == 1

    def _preload(self) -> str:
        if not sys.flags.safe_path:
            del sys.path[0]  # as `-P` does, so that a service's own `web/` cannot shadow ours
        try:
            self._load()
        except Exception as error:
            log.debug("the parts cannot share their libraries: %r", error)  # the part that needs it will say more
            return ""
        gc.freeze()  # a collection writes to each object that it walks, which would copy the shared pages
        files = (vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__"))
        return "\0".join(file for file in files if isinstance(file, str))


def _stamp(files: str) -> int:
    """Returns a number that changes when one of the files does."""
    stamp = 0
    for file in files.split("\0"):
        with contextlib.suppress(OSError):
            stamp += os.stat(file).st_mtime_ns
    return stamp


def _rename(arguments: Sequence[str]) -> None:
    """Gives the fork a name and a command of its own, for `ps` and for the probes."""
    setproctitle.setproctitle(PART_PREFIX + " ".join(arguments))
    setproctitle.setthreadtitle(PART_PREFIX + arguments[0])


def _disown() -> None:
    """Drops what a new program would not inherit: the supervisor's signal handlers, locks, ports and pipes."""
    gc.freeze()  # if one of the supervisor's files were collected, it would close a number that is in use again
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDWR), 0)
    os.closerange(3, max(map(int, os.listdir("/proc/self/fd"))) + 1)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()


def _exit_after(run: Callable[[], None]) -> NoReturn:
    """A fork must never return into the supervisor's code, which would stop the other parts."""
    status = 1
    try:
        run()
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException:
        traceback.print_exc()
    finally:
        _flush()
        os._exit(status)
