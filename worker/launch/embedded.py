"""The Temporal server that `mayday up` runs when the environment names none."""

import contextlib
import json
import os
import re
import subprocess

from mayday.disk import write_durably
from mayday.errors import UsageError
from mayday.state import State
from worker.launch.binary import temporal_binary
from worker.launch.ports import Reservation, listening
from worker.launch.supervisor import Child

RETENTION = "720h"
# The defaults suit a cluster. With these a step takes about a quarter of the time, and a short timer is on time.
TUNING = {
    "history.transferProcessorMaxPollRPS": 1000,
    "history.timerProcessorMaxPollRPS": 1000,
    "history.timerProcessorMaxTimeShift": "10ms",
    "system.enableActivityEagerExecution": True,
    "matching.numTaskqueueReadPartitions": 1,
    "matching.numTaskqueueWritePartitions": 1,
    "frontend.enableServerVersionCheck": False,
}


class EmbeddedTemporal:
    def __init__(self, state: State) -> None:
        self._binary = str(temporal_binary())
        self._folder = state.private("temporal")
        self._namespace = os.environ.get("TEMPORAL_NAMESPACE") or "default"
        # The server holds this lock too, because nothing else stops a second server from opening the same file.
        lock = state.lock("temporal", patience=10)
        if lock is None:
            raise UsageError(f"a Temporal server is still using {self._folder}")
        self.lock = lock
        self._version = _server_version(self._binary)
        self.has_been_ready = False
        self._refuse_older_server()
        # Reuse the last run's ports where they are free, so that links keep working.
        wanted = state.temporal_ports or dict.fromkeys(("grpc", "http", "metrics", "ui"), 0)
        self._reserved = {name: Reservation(port) for name, port in wanted.items()}
        self.ports = {name: each.port for name, each in self._reserved.items()}
        write_durably(self._folder / "ports.json", json.dumps(self.ports).encode())

    def _refuse_older_server(self) -> None:
        """A server's patch releases share a schema, and an older release cannot be trusted with a newer one's file."""
        marker = self._folder / "version"
        stored = tuple(map(int, re.findall(r"\d+", marker.read_text()))) if marker.exists() else ()
        if self._version < stored and (self._folder / "temporal.db").exists():
            raise UsageError(
                f"{self._binary} holds Temporal {_dotted(self._version)}, but Temporal {_dotted(stored)} wrote"
                f" {self._folder / 'temporal.db'}. Put a newer `temporal` on PATH, or {self._start_afresh}"
            )

    @property
    def _start_afresh(self) -> str:
        return f"move {self._folder} aside, which makes open incidents start over and keeps the rest"

    def child(self) -> Child:
        ports = self.ports
        command = [self._binary, "server", "start-dev", "--ip", "127.0.0.1", "--namespace", self._namespace]
        command += ["--port", str(ports["grpc"]), "--http-port", str(ports["http"]), "--ui-port", str(ports["ui"])]
        command += ["--metrics-port", str(ports["metrics"]), "--db-filename", str(self._folder / "temporal.db")]
        command += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"]
        command += ["--log-level", "error"]
        for key, value in TUNING.items():
            command += ["--dynamic-config-value", f"{key}={json.dumps(value)}"]
        return Child(
            "temporal",
            command,
            log=self._folder / "temporal.log",
            before_start=self._discard_unfinished,
            inherits=(self.lock.fileno(),),
            refusal=None,  # Go ends a panic with status 2, and the next start may well work
            advice=f"If Temporal {_dotted(self._version)} cannot open its stored file, {self._start_afresh}.",
            stop_seconds=1,  # the server is slow to stop cleanly, and loses nothing if it is killed
        )

    def _discard_unfinished(self) -> None:
        """Deletes the database of a first start that was cut short, because the server could never start from it."""
        if not (self._folder / "ready").exists():
            for path in self._folder.glob("temporal.db*"):
                path.unlink()

    def ready(self) -> bool:
        """Returns whether the server is ready.

        Nothing may use it before then, because its file might yet be discarded.
        """
        if not listening(self.ports["grpc"]) or not listening(self.ports["ui"]):
            return False
        marker = self._folder / "ready"
        if not marker.exists() or marker.read_text() != self._namespace:
            command = [self._binary, "operator", "namespace", "update", "--retention", RETENTION]
            command += ["--namespace", self._namespace, "--address", f"127.0.0.1:{self.ports['grpc']}"]
            plain = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
            if subprocess.run(
                [*command, "--disable-config-file"], capture_output=True, env=plain, check=False
            ).returncode:
                return False
            write_durably(marker, self._namespace.encode())
        if not self.has_been_ready:
            with contextlib.suppress(OSError):
                write_durably(self._folder / "version", _dotted(self._version).encode())
            self.has_been_ready = True
        return True


def _server_version(binary: str) -> tuple[int, ...]:
    """The major and minor version of the server inside Temporal's command."""
    try:
        said = subprocess.run([binary, "--version"], capture_output=True, text=True, check=False).stdout
    except OSError as error:
        raise UsageError(f"cannot run {binary}: {error.strerror}") from None
    if found := re.search(r"(?i)server (\d+)\.(\d+)", said):
        return int(found[1]), int(found[2])
    raise UsageError(f"{binary} is not Temporal's command line: its --version names no server")


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
