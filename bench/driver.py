"""A real `mayday up`, seen through its HTTP routes and its processes."""

import contextlib
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
import httpx2
import psutil
from prometheus_client.parser import text_string_to_metric_families

MAYDAY = (str(Path(sys.executable).with_name("mayday")),)
PATIENCE_SECONDS = 240
LEFT_TO_A_PERSON = ("inconclusive", "needs_attention")

Incident = dict[str, Any]
Found = TypeVar("Found")


def environment(with_model: bool = False) -> dict[str, str]:
    """No Temporal or store of the caller's, and a model only when asked for."""
    dropped = ("TEMPORAL_", "MAYDAY_", "OPENAI_", "PYTHONDONTWRITEBYTECODE")
    kept = ("OPENAI_", "MAYDAY_MODEL") if with_model else ()
    return {name: value for name, value in os.environ.items() if name.startswith(kept) or not name.startswith(dropped)}


class Mayday:
    def __init__(self, folder: Path, with_model: bool = False, command: Sequence[str] = MAYDAY) -> None:
        self.folder, self.token, self._command = folder, secrets.token_hex(16), command
        self.config = folder / "mayday.toml"
        self._environment = environment(with_model) | {"MAYDAY_TOKEN": self.token}
        self._process: subprocess.Popen[bytes] | None = None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self._port = probe.getsockname()[1]
        self.http = httpx2.Client(
            base_url=f"http://127.0.0.1:{self._port}",
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=60,
            trust_env=False,
            verify=False,  # plain HTTP, so the certificates need not be loaded
        )

    def start(self, *arguments: str) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "mayday.log").open("ab") as log:
            self._process = subprocess.Popen(
                [*self._command, *(arguments or ("up", "--config", str(self.config))), "--port", str(self._port)],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def watch(self, toml: str, names: Iterable[str]) -> None:
        """Gives it this mayday.toml, and waits for a healthy patrol of each of these services."""
        (self.folder / "next.toml").write_text(toml)
        (self.folder / "next.toml").replace(self.config)
        if self._process is None:
            self.start()
        self.await_patrol(names)

    def await_patrol(self, names: Iterable[str], times: int = 1) -> None:
        patrols: dict[str, set[str]] = {name: set() for name in names}

        def patrolled() -> bool:
            for service in self.get("/api/services")["services"]:
                if service["name"] in patrols and service["last_healthy_snapshot"]:
                    patrols[service["name"]].add(service["last_healthy_snapshot"])
            return all(len(moments) >= times for moments in patrols.values())

        self.until(patrolled, "a healthy patrol of every service")

    def get(self, path: str) -> Any:
        return self.http.get(path).raise_for_status().json()

    def incidents(self, limit: int = 200) -> list[Incident]:
        """Oldest first, without their events."""
        return list(self.get(f"/api/incidents?limit={limit}")["incidents"][::-1])

    def whole(self, incident: Incident) -> Incident:
        return dict(self.get(f"/api/incidents/{incident['id']}"))

    def approve_all(self, limit: int = 200) -> list[Incident]:
        """Plays a person who approves anything, at once. Returns the incidents."""
        listed = self.incidents(limit)
        for incident in listed:
            if incident["approval"]:
                self.http.post(
                    f"/api/incidents/{incident['id']}/approve", json={"approval": incident["approval"]["id"]}
                )
        return listed

    def await_ending(self, after: Incident | None = None) -> Incident:
        """The next incident, with its events, once it is closed or left to a person."""

        def ended() -> Incident | None:
            for incident in self.approve_all(1):
                if not (after and after["id"] == incident["id"]) and has_ended(incident):
                    return incident
            return None

        return self.whole(self.until(ended, "an incident to end"))

    def is_done(self, with_soak: bool) -> bool:
        """Whether its newest incident has ended. Without the soak, a committed fix is enough."""
        found = self.incidents(1)
        if not found or has_ended(found[0]):
            return bool(found)
        return not with_soak and any(event["kind"] == "committed" for event in self.whole(found[0])["events"])

    def metric(self, name: str, **labels: str) -> float:
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def until(
        self, condition: Callable[[], Found | None], what: str, every: float = 0.1, patience: float = PATIENCE_SECONDS
    ) -> Found:
        deadline = time.monotonic() + patience
        while time.monotonic() < deadline and self._process and self._process.poll() is None:
            with contextlib.suppress(httpx2.TransportError):
                if found := condition():
                    return found
            time.sleep(every)
        log = (self.folder / "mayday.log").read_text(errors="replace")
        raise click.ClickException(f"gave up waiting for {what}. Mayday's log ends:\n{log[-3000:]}")

    def processes(self) -> dict[str, psutil.Process]:
        assert self._process
        supervisor = psutil.Process(self._process.pid)
        words = {"start-dev": "Temporal", "worker": "worker", "mcp": "tool server", "web": "web"}
        found = {"supervisor": supervisor}
        for child in supervisor.children():
            with contextlib.suppress(psutil.Error):
                found |= {words[word]: child for word in " ".join(child.cmdline()).split() if word in words}
        return found

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            try:
                self._process.wait(15)
            except subprocess.TimeoutExpired:
                os.killpg(self._process.pid, signal.SIGKILL)
                self._process.wait()

    def close(self) -> None:
        self.http.close()
        self.stop()


def has_ended(incident: Incident) -> bool:
    return bool(incident["closed_at"]) or incident["status"] in LEFT_TO_A_PERSON
