"""One watched service, and all that the tool server keeps about it."""

import contextlib
import os
import shlex
import threading
import time
from pathlib import Path

from mayday.config import Service
from mayday.disk import write_durably
from mayday.rules.fixes.fix import ROW
from mayday.rules.health import Health
from mayday.rules.text.secrets import Origin
from mayday.state import State
from mayday.tools.monitor.checks import Checks
from mayday.tools.monitor.logs import Logs, Marks
from mayday.tools.monitor.pings import Pings
from mayday.tools.monitor.reloads import Reloader
from mayday.tools.resources.files.scope import FileArea, Scope, commands_of
from mayday.tools.resources.files.tree import LARGEST_FILE, Files
from mayday.tools.secrecy.vault import Vault
from mayday.tools.snapshots.blobs import Blobs
from mayday.tools.snapshots.generations import Generations
from mayday.tools.snapshots.history import Journal
from mayday.tools.snapshots.tracker import Tracker


def stored_services(state: State) -> dict[str, Service]:
    """Each service that has a journal here, as it was last configured."""
    paths = sorted(state.folder.glob("services/*/service.json"))
    return {path.parent.name: Service.model_validate_json(path.read_bytes()) for path in paths}


class Site:
    def __init__(self, service: Service, state: State, config_path: Path, writable: bool = True) -> None:
        self.home = state.private("services", service.name)
        self.writable = writable
        self.state_folder, self.config_path = state.folder, config_path
        self.blobs = Blobs(self.home, writable)
        self.vault = Vault(self.home / "vault.json", self.blobs.digest, writable)
        self.generations = Generations(self.home)
        self.journal = Journal(self.home)
        self.reloader = Reloader(self.home, self.vault, writable)
        self.lock = threading.RLock()  # held for every change to the service
        self.shadow_lock = threading.Lock()
        self.confirmed: tuple[tuple[str, int], float, Health] | None = None  # for which order and epoch, and when
        self.tidied_at = time.time()
        self.closing = False  # the server is stopping, so every lease has run out
        self.epoch = 0  # moves as a change begins and as it ends
        self.leases: dict[str, float] = {}  # operation -> time.monotonic() at which it is reverted
        self.healthy_marks = Marks()  # where the logs ended at the last healthy patrol
        self.trial_marks = Marks()
        self.last_health: tuple[int, float, Health] | None = None  # with its epoch, and when it ended
        self.pings = Pings(self.home, writable)
        self.mtimes: dict[Path, float] = {}  # the last that Mayday gave each file
        self.configure(service)

    def configure(self, service: Service) -> None:
        self.service = service
        self.scope = Scope(service, [self.config_path, self.state_folder])
        self.database = None
        if service.database:
            from mayday.tools.resources.rows.database import Database  # SQLAlchemy takes 14 MB

            self.database = Database(service.database, self.root, self.blobs, self.vault)
        self.tracker = Tracker(Files(self.scope, self.blobs, self.vault), self.database, self.blobs)
        self.logs = Logs(service, self.vault)
        self.checks = Checks(service, self.vault, self.logs, self.pings)
        self.learn_unwatched_secrets()
        if self.writable:
            with contextlib.suppress(OSError):  # lets a trial be reverted after its service has left mayday.toml
                write_durably(self.home / "service.json", service.model_dump_json().encode())

    def learn_unwatched_secrets(self) -> None:
        """A log can repeat a secret that no watched file holds."""
        for path in {*self.root.glob(".env*"), *self.root.glob("*.env"), self.config_path}:
            with contextlib.suppress(OSError):
                if path.is_file() and path.stat().st_size <= LARGEST_FILE:
                    self.vault.learn_file(path.name, path.read_bytes(), "config")
        for name, value in os.environ.items():
            self.vault.learn_value("", name, value)
        for check in self.service.check:
            self.vault.learn_line("", check.url or "")
            for name, value in check.headers.items():
                self.vault.learn_line("", f"{name}: {value}")
        for command in commands_of(self.service):
            self.vault.learn_line("", " ".join(command), "output")
        self.vault.learn_line("", self.service.database.url if self.service.database else "")

    @property
    def root(self) -> Path:
        return self.scope.root

    @property
    def undo_command(self) -> str:
        return shlex.join(["mayday", "undo", "--config", str(self.config_path), "--state", str(self.state_folder)])

    @property
    def stuck(self) -> str | None:
        stuck = (op.reverted.stuck for op in self.journal.open() if op.stage == "stuck" and op.reverted)
        return next(stuck, None)

    def area(self, path: str) -> FileArea | None:
        if path.startswith(ROW):
            return "config" if self.database and self.database.settings and not self.scope.ignores_row(path) else None
        areas = {self.tracker.files.areas.get(path), self.scope.area_by_name(path)}
        return "code" if "code" in areas else "config" if "config" in areas else None

    def origin(self, path: str) -> Origin:
        return self.area(path) or "config"

    def health(self) -> Health:
        epoch, at = self.epoch, time.time()
        _, state = self.tracker.look()
        results = self.checks.run()
        # Checks that overlap a change say nothing about the reload before it or after it.
        refusal = self.reloader.as_check(state, results) if epoch == self.epoch else ()
        health = Health(checks=results + refusal, at=at, state=state)
        self.last_health = (epoch, time.monotonic(), health)
        return health

    def recent_failure(self, seconds: float) -> Health | None:
        """Spares a hung service's checks from timing out once more, when nothing has changed since they last did."""
        if self.last_health:
            epoch, ended, health = self.last_health
            timed_out = any(check.symptom == "timeout" for check in health.failing)
            if timed_out and epoch == self.epoch and time.monotonic() - ended < seconds:
                return health if health.state == self.tracker.look()[1] else None
        return None

    def tidy(self) -> None:
        with self.lock:
            self.tidied_at = time.time()
            self.journal.prune()
            snapshots = [self.tracker.latest, *(old.entries for old in self.generations.newest_first)]
            wanted = {d for snapshot in snapshots for e in snapshot.values() for d in (e.digest, e.extra) if d}
            self.blobs.keep_only(wanted.union(*(operation.blobs for operation in self.journal.all())))
