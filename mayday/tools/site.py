"""One watched service, as far as it can be read. The right to change it is in changes/changer.py."""

import contextlib
from pathlib import Path

from mayday.config import Service
from mayday.disk import write_durably
from mayday.rules.approval.gate import Area
from mayday.rules.health import Health
from mayday.rules.renewals import Renewals
from mayday.state import State
from mayday.tools.monitor.monitor import Monitor
from mayday.tools.monitor.triggers.service import Triggers
from mayday.tools.resources.driver import Context
from mayday.tools.resources.files.scope import Scope
from mayday.tools.resources.kinds import Resources
from mayday.tools.secrecy.unwatched import learn_unwatched_secrets
from mayday.tools.secrecy.vault import Vault
from mayday.tools.snapshots.baselines import Baselines
from mayday.tools.snapshots.blobs import Blobs
from mayday.tools.snapshots.generations import Generations
from mayday.tools.snapshots.history import History
from mayday.tools.snapshots.tracker import Tracker


def stored_services(state: State) -> dict[str, Service]:
    """Each service that has a journal here, as it was last configured."""
    paths = sorted(state.folder.glob("services/*/service.json"))
    return {path.parent.name: Service.model_validate_json(path.read_bytes()) for path in paths}


class Site:
    def __init__(self, service: Service, state: State, config_path: Path, writable: bool = True) -> None:
        """A site that is not writable creates nothing, not even the state folder."""
        self.home = state.private("services", service.name) if writable else state.folder / "services" / service.name
        self.state_folder, self.config_path, self.writable = state.folder, config_path, writable
        self.blobs = Blobs(self.home, writable)
        self.vault = Vault(self.home / "vault.json", self.blobs.digest, writable)
        self.generations = Generations(self.home)
        self.baselines = Baselines(self.home, writable)
        self.history = History(self.home, writable)
        self.monitor = Monitor(self.home, self.vault, self.history, self.baselines, writable)
        self.triggers: Triggers | None = None  # only a tool server that serves a worker has them
        self.renewals = Renewals()  # a tool server gives all its services the same one
        self.configure(service)

    def configure(self, service: Service) -> None:
        """Takes new settings for the service."""
        self.service = service
        ours = [self.config_path, self.state_folder]
        self.resources = Resources(
            Context(service, self.home, ours, self.blobs, self.vault, self.generations, self.history)
        )
        self.tracker = Tracker(self.resources.scan, self.blobs, self.generations)
        self.monitor.configure(service, self.tracker)
        learn_unwatched_secrets(self.vault, service, self.config_path)
        if self.writable:
            with contextlib.suppress(OSError):  # lets a trial be reverted after its service has left mayday.toml
                write_durably(self.home / "service.json", service.model_dump_json().encode())

    @property
    def scope(self) -> Scope:
        return self.resources.files.tree.scope

    @property
    def root(self) -> Path:
        return self.scope.root

    def area(self, path: str) -> Area | None:
        return self.resources.driver(path).area(path)

    def health(self) -> Health:
        return self.monitor.health()
