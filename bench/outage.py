"""Watches the patient from outside, as its users would, to tell when an outage ended."""

import threading
import time

from patient.instance import CHECKS, Patient

FAILING_PAUSE, HEALTHY_PAUSE = 0.04, 0.25


class Outage:
    def __init__(self, patient: Patient) -> None:
        self._patient, self._over = patient, threading.Event()
        self.went_down = False
        self.healthy_since: float | None = None
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def _watch(self) -> None:
        order = list(CHECKS)
        while not self._over.is_set():
            failing = next((name for name in order if not self._patient.passes(name, timeout=0.5)), None)
            if failing:
                order.insert(0, order.pop(order.index(failing)))  # so that a failing look costs one request
                self.went_down, self.healthy_since = True, None
            elif self.went_down and self.healthy_since is None:
                self.healthy_since = time.time()
            self._over.wait(HEALTHY_PAUSE if self.healthy_since else FAILING_PAUSE)

    def close(self) -> None:
        self._over.set()
        self._thread.join()
