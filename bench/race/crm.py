"""The patient, as the subject of a race."""

import time
import tomllib
from pathlib import Path

from bench.baselines import WATCHED
from bench.probe import Page
from patient.faults import FAULTS, inject
from patient.install import install
from patient.instance import CHECKS

DESCRIBING = ("name", "root", "logs", "runbooks", "metrics", "config", "code", "reload", "action", "database", "shadow")


class Crm:
    def __init__(self, fault: str, folder: Path, seed: int) -> None:
        self.folder, self._fault, self._seed = folder, FAULTS[fault], seed
        self._patient = patient = install(folder)
        patient.start()
        monitor = {"Authorization": f"Bearer {patient.facts['MONITOR_TOKEN']}"}
        self.pages = {name: Page(patient.facts["port"], *check, monitor) for name, check in CHECKS.items()}
        self.pid_file, self.restart_command = patient.root / "run/crm.pid", [str(patient.root / "ctl"), "restart"]
        self._healthy = {path: patient.read(path) for pattern in WATCHED for path in patient.root.glob(pattern)}
        self._calls = folder / "ctl-calls"  # outside the root, so that it is no evidence
        self._calls.touch()
        patient.write("ctl", patient.read("ctl").replace("\n", f"\necho \"$1\" >>'{self._calls}'\n", 1))

    def description(self) -> dict[str, object]:
        (service,) = tomllib.loads(self._patient.read(self._patient.config))["service"]
        return {key: service[key] for key in DESCRIBING} | {"root": str(self._patient.root)}

    def requests(self) -> int:
        lines = self._patient.fetch("/metrics", {}).text.splitlines()
        counts = (line for line in lines if line.startswith("crm_requests_total") and "/metrics" not in line)
        return sum(int(line.split()[-1]) for line in counts)

    def strike(self) -> float:
        """Only a bad edit comes with harmless ones. Beside any other fault, they would tell Mayday when to look."""
        if self._fault.undoable:
            return inject(self._patient, self._fault.name, self._seed).at
        for damage in self._fault.variants[self._seed % len(self._fault.variants)]:
            damage.do(self._patient)
        return time.time()

    def roll_back(self) -> None:
        for path, text in self._healthy.items():
            if self._patient.read(path) != text:
                self._patient.write(path, text)
        self._patient.ctl("restart")

    def restarts(self) -> int:
        return sum(verb in ("start", "restart") for verb in self._calls.read_text().split()) - self._fault.undoable

    def close(self) -> None:
        self._patient.stop()
