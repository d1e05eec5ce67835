"""One service's checks and logs, and what they said last."""

import time
from pathlib import Path

from mayday.config import Service
from mayday.rules.fixes.sampling import Tally
from mayday.rules.health import Health
from mayday.tools.monitor.checks import Checks
from mayday.tools.monitor.checks.memories import Memories
from mayday.tools.monitor.failure_log import FailureLog
from mayday.tools.monitor.logs import Logs, Marks
from mayday.tools.monitor.pings import Pings
from mayday.tools.monitor.reloads import Reloads
from mayday.tools.monitor.sampler import Sampler
from mayday.tools.secrecy.vault import Vault
from mayday.tools.snapshots.baselines import Baselines
from mayday.tools.snapshots.history import History
from mayday.tools.snapshots.tracker import Tracker


class Monitor:
    def __init__(self, home: Path, vault: Vault, history: History, baselines: Baselines, writable: bool) -> None:
        self._vault, self._history = vault, history
        self._memories = Memories(baselines)
        self.pings = Pings(home, writable)
        self.reloads = Reloads(home, writable)
        self.failure_log, self._sampler = FailureLog(baselines), Sampler()
        self.healthy_at = 0.0  # the time of the last healthy patrol
        self.failures_seen = 0
        self._answered: Marks | None = None  # where the logs ended when it last answered, though wrongly
        self.failing_since: float | None = None
        self._last: tuple[int, float, Health] | None = None  # with its epoch, and the time at which it ended

    def configure(self, service: Service, tracker: Tracker) -> None:
        self._tracker = tracker
        self.logs = Logs(service, self._vault)
        self.checks = Checks(service, self._vault, self.logs, self.pings, self._history, self._memories)

    def health(self) -> Health:
        epoch, at = self._history.epoch, time.time()
        _, state = self._tracker.look()
        results = self._sampler.confirmed(self.checks, self.checks.run(), epoch)
        # Checks that overlap a change say nothing about the reload before it or after it.
        refusal = self.reloads.as_check(state, results) if epoch == self._history.epoch else ()
        health = Health(checks=results + refusal, at=at, state=state)
        if not health.healthy:
            self.failures_seen += 1
            self.failure_log.renew_soon()
        if not health.is_unanswered:
            self._answered = None if health.healthy else self.logs.marks()
        self.failing_since = None if health.healthy else self.failing_since or at
        self._last = (epoch, time.monotonic(), health)
        return health

    def measure(self, health: Health) -> Tally:
        """Finds out how often the failing checks fail. That decides how many passes it takes to call them healed."""
        tally = self._sampler.measure(self.checks, health)
        if self._last and self._last[2] is health and tally.failures == tally.samples:  # it still fails in this way
            self._last = (self._last[0], time.monotonic(), health)
        return tally

    def recent_failure(self, seconds: float) -> Health | None:
        """Spares a hung service's checks from timing out once more, when nothing has changed since they last did."""
        if self._last:
            epoch, ended, health = self._last
            timed_out = any(check.symptom == "timeout" for check in health.failing)
            if timed_out and epoch == self._history.epoch and time.monotonic() - ended < seconds:
                return health if health.state == self._tracker.look()[1] else None
        return None

    def errors_since(self, marks: Marks, state: str, limit: int) -> list[tuple[str, str, int]]:
        """Each kind of error once, with its source and its count. A reload that refused these files comes first."""
        refusal = self.reloads.refusal(state)
        return ([("reload", refusal, 1)] if refusal else []) + self.logs.errors(marks, limit)

    def errors_since_healthy(self, state: str, limit: int) -> list[tuple[str, str, int]]:
        """The same since the last healthy patrol, without the errors that Mayday's own trials caused."""
        refusal = self.reloads.refusal(state)
        return ([("reload", refusal, 1)] if refusal else []) + self.failure_log.errors(self.logs, limit)

    def last_words(self, state: str) -> list[tuple[str, str, int]]:
        """The errors since the service last answered. Only those can tell of a crash."""
        errors = self.errors_since_healthy(state, 8)
        if self._answered is None:
            return errors
        recent = {text for _, text, _ in self.errors_since(self._answered, state, 8)}
        return [error for error in errors if error[1] in recent]
