"""Counts the seconds for which a check that passed before a fix was applied fails while that fix is tried."""

import threading
import time

from mayday.rules.health import Health
from mayday.tools.monitor.checks import Checks

EVERY_SECONDS = 0.3


class HarmMeter:
    def __init__(self, checks: Checks, before: Health) -> None:
        asking = {check.name for check in checks.service.check if check.url or check.tcp or check.command}
        self._names = {check.name for check in before.checks if check.passed and not check.advisory} & asking
        self._checks, self._stopped = checks, threading.Event()
        self._seconds = 0.0
        self._failing_since: float | None = None
        if self._names:
            threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while not self._stopped.wait(EVERY_SECONDS):
            began = time.monotonic()
            if not all(result.passed for result in self._checks.run(self._names)):
                self._failing_since = self._failing_since or began
            elif since := self._failing_since:
                self._failing_since, self._seconds = None, self._seconds + began - since

    def stop(self) -> float:
        """Returns the seconds. A second call returns 0, so that they are recorded once."""
        if self._stopped.is_set():
            return 0
        self._stopped.set()
        since = self._failing_since
        return round(self._seconds + (time.monotonic() - since if since else 0), 2)
