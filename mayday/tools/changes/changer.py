"""The right to change one service: its lock, its leases and its journal."""

import contextlib
import shlex
import threading
import time
from collections.abc import Callable, Iterator

from mayday.rules.health import Health
from mayday.rules.value import clip
from mayday.tools import commands
from mayday.tools.changes.harm_meter import HarmMeter
from mayday.tools.changes.journal import Journal
from mayday.tools.monitor import log_entries
from mayday.tools.monitor.logs import Marks
from mayday.tools.probes.systemd import units
from mayday.tools.site import Site
from mayday.tools.snapshots.history import Operation

TIDY_SECONDS = 600
FIRST_RETRY, LONGEST_RETRY = 1.0, 30.0  # seconds between attempts at a revert that has failed


class Changer:
    def __init__(self, site: Site, recovery: str | None = None) -> None:
        """`recovery` is the command that a person is told to run after a revert has failed."""
        self.site, self.journal = site, Journal(site.history)
        undo = ["mayday", "undo", "--config", str(site.config_path), "--state", str(site.state_folder)]
        self.recovery = recovery or shlex.join(undo)
        self.lock = threading.RLock()  # held for every change to the service
        self.shadow_lock = threading.Lock()
        self.closing = False  # the server is stopping, so every lease has run out
        self.confirmed: tuple[tuple[str, int], float, Health] | None = None  # for which order and epoch, and when
        self.trial_marks = Marks()  # where the logs ended as the latest fix was applied
        self.applied_at: dict[str, float] = {}  # when the latest fix had been applied, in monotonic time
        self.healed_after: dict[str, float] = {}  # the seconds from then until its checks passed
        self._meter: HarmMeter | None = None
        self._leases: dict[str, float] = {}  # operation -> time.monotonic() at which it is reverted
        self._tidied_at = time.time()
        self._retried_at, self._retry_wait = time.monotonic(), FIRST_RETRY

    @contextlib.contextmanager
    def changing(self) -> Iterator[None]:
        """Checks that overlap this block are thrown away."""
        self.site.history.epoch += 1
        try:
            yield
        finally:
            self.site.history.epoch += 1

    def begin_metering(self, before: Health) -> None:
        self.end_metering()
        self._meter = HarmMeter(self.site.monitor.checks, before)

    def end_metering(self) -> float:
        """Returns the seconds for which the latest fix made a check fail that had passed."""
        return self._meter.stop() if self._meter else 0

    def renew_lease(self, op: str) -> None:
        operation, service = self.journal.get(op), self.site.service
        if operation and operation.is_open:  # a late look at an older one must not take the current lease away
            self._leases = {op: time.monotonic() + service.lease + service.longest_check}

    def lapsed(self) -> list[Operation]:
        leased = (op for op in self.journal.open() if op.stage not in ("soaking", "stuck"))
        return [op for op in leased if self.closing or self._leases.get(op.id, 0) < time.monotonic()]

    def due_retries(self) -> list[Operation]:
        if time.monotonic() < self._retried_at + self._retry_wait:
            return []
        return [op for op in self.journal.open() if op.stage == "stuck" and op.retries_revert]

    def put_off_retry(self, has_failed_before: bool) -> None:
        self._retried_at = time.monotonic()
        self._retry_wait = min(2 * self._retry_wait, LONGEST_RETRY) if has_failed_before else FIRST_RETRY

    def track_process(self, operation: Operation) -> Callable[[int], None]:
        """Journals a command's process, so that a revert after a crash can wait for it."""

        def started(pid: int) -> None:
            born = commands.birth(pid)
            operation.process = (pid, born) if born else None
            self.journal.note(operation)

        return started

    def reload(self, operation: Operation) -> str | None:
        """Runs the service's reload, and returns why it failed."""
        site, service = self.site, self.site.service
        assert service.reload
        command = units.prepared(site, service.reload, [write.path for write in operation.writes])
        with site.tracker.reloading() as state:
            done = commands.run(command, service.root, service.reload_timeout, self.track_process(operation))
            if failure := done.failure:
                failure = site.vault.redact(failure)
                long = failure.count("\n") > 25
                failure = clip(log_entries.shortened(failure, str(site.root)) if long else failure, 2500)
            site.monitor.reloads.remember(operation.incident, state, failure, timed_out=done.status is None)
        return failure

    @property
    def is_untidy(self) -> bool:
        return not self.journal.open() and time.time() - self._tidied_at > TIDY_SECONDS

    def tidy(self) -> None:
        """Deletes old journal records, and the blobs that nothing names any more."""
        site = self.site
        with self.lock, contextlib.suppress(OSError):
            self._tidied_at = time.time()
            self.journal.prune()
            snapshots = [site.tracker.latest, *(old.entries for old in site.generations.newest_first)]
            wanted = {d for snapshot in snapshots for e in snapshot.values() for d in (e.digest, e.extra) if d}
            site.blobs.keep_only(wanted.union(*(operation.blobs for operation in self.journal.all())))
