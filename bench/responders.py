"""Mayday in several forms, and the simple remedies that it has to beat. All patrol at the same interval."""

import contextlib
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from bench import timeline
from bench.driver import Incident, Mayday, has_ended
from bench.outage import Outage
from patient.instance import CHECKS, Patient

INTERVAL = 1.0  # the shortest that Monit has
CHECK_TIMEOUT = 4
WATCHED = ("config/*", "app/**/*.py", "templates/*")
REST_SECONDS = 1.0
UNNOTICED_SECONDS = 15
LONGEST_RESPONSE = 200
_NO_BUILT_INS = '[investigators]\noff = ["changes", "errors", "recall"]\n'


@dataclass
class Effort:
    trials: int = 0
    reloads: int = 0
    tool_calls: int = 0
    tokens: int = 0
    statuses: list[str] = field(default_factory=list)  # shown, and never graded by
    seconds: dict[str, float] = field(default_factory=dict)


class Responder:
    def __init__(self, patient: Patient) -> None:
        self.patient = patient

    def start(self) -> None:
        raise NotImplementedError

    def await_patrols(self) -> None:
        """Until it has seen the patient healthy as it now is."""
        time.sleep(2 * INTERVAL)

    def respond(self, outage: Outage) -> Effort:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class WithMayday(Responder):
    def __init__(self, patient: Patient, more: str = "", with_model: bool = False) -> None:
        super().__init__(patient)
        text = patient.read(patient.config).replace('interval = "500ms"', f"interval = {INTERVAL}")
        patient.write(patient.config, f"{text}\n{more}")
        self.mayday, self._known = Mayday(patient.folder, with_model), set[str]()

    def start(self) -> None:
        self.mayday.start()
        self.mayday.until(lambda: self.mayday.get("/api/services")["services"], "Mayday to start")

    def await_patrols(self) -> None:
        self.mayday.await_patrol(["crm"], times=3)

    def respond(self, outage: Outage) -> Effort:
        mayday, began = self.mayday, time.monotonic()
        stirred, calls, tokens = began, self._calls(), mayday.metric("mayday_tokens_last_hour")
        found: list[Incident] = []

        def rests() -> bool:
            nonlocal stirred, found
            found = [each for each in mayday.approve_all() if each["id"] not in self._known]
            if not found:
                return time.monotonic() > began + UNNOTICED_SECONDS
            if not has_ended(found[-1]) or (found[-1]["closed_at"] and outage.seen and not outage.healthy_since):
                stirred = time.monotonic()
            return time.monotonic() > min(stirred + REST_SECONDS, began + LONGEST_RESPONSE)

        mayday.until(rests, "the incident to end")
        if found and not has_ended(found[-1]):
            mayday.stop()  # which reverts a trial that is under way, so that none is graded
            return Effort(statuses=["timed out"])
        whole = [mayday.whole(each) for each in found]
        self._known |= {each["id"] for each in found}
        return Effort(
            trials=sum(map(timeline.trials, whole)),
            reloads=sum(map(timeline.reloads, whole)),
            tool_calls=int(self._calls() - calls),
            tokens=int(mayday.metric("mayday_tokens_last_hour") - tokens),
            statuses=[each["status"] for each in whole],
            seconds=timeline.seconds(whole[0]) if whole and whole[0]["closed_at"] else {},
        )

    def _calls(self) -> float:
        return self.mayday.metric("mayday_calls_last_hour", kind="tool")

    def close(self) -> None:
        self.mayday.close()


class Restart(Responder):
    """Restarts the patient once, at the first patrol that fails."""

    def __init__(self, patient: Patient) -> None:
        super().__init__(patient)
        self._stop, self._done = threading.Event(), threading.Event()
        self._restarts = 0
        self._thread = threading.Thread(target=self._patrol, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def _patrol(self) -> None:
        while not self._stop.is_set():
            if not self.is_healthy():
                self.remedy()
                self._done.set()
                return
            self._stop.wait(INTERVAL)

    def is_healthy(self) -> bool:
        return not self.patient.failing_checks(CHECK_TIMEOUT)

    def remedy(self) -> None:
        with self.patient.lock("change", patience=60):
            self.patient.ctl("restart")
            self._restarts += 1

    def respond(self, outage: Outage) -> Effort:
        if not self._done.wait(UNNOTICED_SECONDS) and self._restarts:
            self._done.wait(LONGEST_RESPONSE)
        time.sleep(REST_SECONDS)
        return Effort(trials=self._restarts, reloads=self._restarts)

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()


class Rollback(Restart):
    """If a restart does not help, puts every watched file and row back as the last healthy patrol saw it."""

    _healthy: tuple[dict[str, tuple[str, int]], dict[str, str]] | None = None

    def _files(self) -> dict[str, tuple[str, int]]:
        root = self.patient.root
        paths = (path for pattern in WATCHED for path in root.glob(pattern) if path.is_file())
        return {str(path.relative_to(root)): (path.read_text(), path.stat().st_mode) for path in paths}

    def is_healthy(self) -> bool:
        with self.patient.lock("change", patience=60) if self._healthy else contextlib.nullcontext():
            seen = self._files(), self.patient.settings
        healthy = super().is_healthy()
        if healthy:
            self._healthy = seen
        return healthy

    def remedy(self) -> None:
        super().remedy()
        if super().is_healthy():
            return
        with self.patient.lock("change", patience=60):
            files, settings = self._healthy or (self._files(), {})
            for path in self._files().keys() - files.keys():
                (self.patient.root / path).unlink()
            for path, (text, mode) in files.items():
                self.patient.write(path, text, mode)
            for name, value in settings.items():
                self.patient.sql("update settings set value = ? where name = ?", value, name)
        super().remedy()


class Monit(Responder):
    """Real Monit, with the same checks, and a restart as its remedy."""

    _process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        home, facts = self.patient.folder, self.patient.facts
        lines = [
            f"set daemon {INTERVAL:.0f}",
            *(f"set {kind}file {home}/monit.{kind}" for kind in ("pid", "id", "state")),
        ]
        lines += ["check host crm address 127.0.0.1", f'restart program = "{self.patient.root}/ctl restart"']
        lines += [
            f'if failed port {facts["port"]} protocol http request "{path}"'
            f" http headers [Authorization: Bearer {facts['MONITOR_TOKEN']}]"
            f' content = "{text}" timeout {CHECK_TIMEOUT} seconds then restart'
            for path, text in CHECKS.values()
        ]
        self.patient.write(home / "monitrc", "\n".join([*lines, ""]), 0o600)
        subprocess.run(["monit", "-t", "-c", home / "monitrc"], check=True, capture_output=True)
        with (home / "monit.log").open("wb") as log:
            self._process = subprocess.Popen(["monit", "-I", "-c", home / "monitrc"], stdout=log, stderr=log)

    def respond(self, outage: Outage) -> Effort:
        deadline = time.monotonic() + UNNOTICED_SECONDS
        while not outage.healthy_since and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(REST_SECONDS)
        return Effort()

    def close(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()


ROLLBACK = "restart, then roll everything back"
Maker = Callable[[Patient], Responder]
WITHOUT_MODEL: dict[str, Maker] = {
    "Mayday": WithMayday,
    "Mayday without `changes`": partial(WithMayday, more='[investigators]\noff = ["changes"]\n'),
    "restart only": Restart,
    ROLLBACK: Rollback,
}
WITH_MODEL: dict[str, Maker] = {
    "model society": partial(WithMayday, more=_NO_BUILT_INS, with_model=True),
    "single agent": partial(WithMayday, more=f'{_NO_BUILT_INS}[model]\nmode = "single"\n', with_model=True),
}
