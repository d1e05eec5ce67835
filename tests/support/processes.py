"""The `mayday` command, in processes of its own."""

import contextlib
import os
import signal
import subprocess
import sys

import psutil

from tests.support.api import TOKEN, Api
from tests.support.ports import free_port

MAYDAY = [sys.executable, "-P", "-m", "cli"]


def environment(embedded=False, **more):
    """`embedded` hides the tests' Temporal server, so that Mayday runs its own."""
    plain = {name: value for name, value in os.environ.items() if not (embedded and name.startswith("TEMPORAL_"))}
    return plain | {"MAYDAY_TOKEN": TOKEN} | more


def mayday(*arguments, cwd=None, input=None, **more):
    command = [*MAYDAY, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, input=input, env=environment(**more), capture_output=True, text=True, timeout=200
    )


class Process:
    """A command that keeps running, in a process group of its own."""

    def __init__(self, log, *arguments, cwd=None, **more):
        self.log, self._arguments, self._cwd, self._environment = (
            log,
            list(map(str, arguments)),
            cwd,
            environment(**more),
        )
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*MAYDAY, *self._arguments],
                cwd=self._cwd,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def output(self):
        return self.log.read_text(errors="replace")

    def child(self, word):
        """The living child whose command has this word: worker, mcp, web or start-dev."""
        for child in psutil.Process(self.process.pid).children():
            with contextlib.suppress(psutil.Error):
                if word in " ".join(child.cmdline()).split():  # a fork shows its command as one text
                    return child
        return None

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def close(self):
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(15)
        self.kill()


class Up(Process, Api):
    """`mayday up`, `demo` or `web`, on a free port."""

    def __init__(self, log, *arguments, **more):
        Api.__init__(self, free_port())
        Process.__init__(self, log, *arguments, "--port", self.port, **more)
