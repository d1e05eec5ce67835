"""The simple remedies that Mayday has to beat."""

import contextlib
import threading
import time
from collections.abc import Sequence
from typing import Literal

from bench.outage import Outage
from bench.responders import INTERVAL, UNNOTICED_SECONDS, Effort, Responder
from patient.instance import Patient

CHECK_TIMEOUT = 4
WATCHED = ("config/*", "app/**/*.py", "templates/*")

Files = dict[str, tuple[str, int]]


class Script(Responder):
    """Takes its next step at each patrol that fails. To roll back is to put every watched file and row back as the
    last healthy patrol before the outage saw it, and restart."""

    def __init__(self, patient: Patient, steps: Sequence[Literal["restart", "roll back"]]) -> None:
        super().__init__(patient)
        self._steps, self._taken = steps, 0
        self._healthy: tuple[Files, dict[str, str]] | None = None
        self._busy, self._stop, self._stirred = threading.Lock(), threading.Event(), 0.0
        self._thread = threading.Thread(target=self._patrol, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def _patrol(self) -> None:
        while not self._stop.is_set() and self._taken < len(self._steps):
            with self._busy:
                while self._taken < len(self._steps) and not self._is_healthy():
                    self._remedy(self._steps[self._taken])
                    self._taken, self._stirred = self._taken + 1, time.monotonic()
            self._stop.wait(INTERVAL)

    def _is_healthy(self) -> bool:
        with self.patient.lock("change", patience=60) if self._healthy else contextlib.nullcontext():
            current = self._files(), self.patient.settings
        healthy = not self.patient.failing_checks(CHECK_TIMEOUT)
        if healthy and not self._taken:
            self._healthy = current
        return healthy

    def _files(self) -> Files:
        root = self.patient.root
        paths = (path for pattern in WATCHED for path in root.glob(pattern) if path.is_file())
        return {str(path.relative_to(root)): (path.read_text(), path.stat().st_mode) for path in paths}

    def _remedy(self, step: str) -> None:
        with self.patient.lock("change", patience=60):
            if step == "roll back" and self._healthy:
                files, settings = self._healthy
                for path in self._files().keys() - files.keys():
                    (self.patient.root / path).unlink()
                for path, (text, mode) in files.items():
                    self.patient.write(path, text, mode)
                for name, value in settings.items():
                    self.patient.sql("update settings set value = ? where name = ?", value, name)
            self.patient.ctl("restart")

    def respond(self, outage: Outage, rest: float) -> Effort:
        began = time.monotonic()
        while True:
            with self._busy:
                if time.monotonic() > (self._stirred + rest if self._taken else began + UNNOTICED_SECONDS):
                    self._stop.set()
                    return Effort(trials=self._taken, reloads=self._taken)
            time.sleep(0.05)

    def close(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()
