"""Follows the watched resources from one look to the next, to tell when somebody else is changing them."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from mayday.rules.fixes.digests import state_text
from mayday.tools.snapshots.blobs import Blobs
from mayday.tools.snapshots.entry import Snapshot, differing
from mayday.tools.snapshots.generations import Generation, Generations

DEPLOY_WINDOW = 10  # seconds; two bursts of change within it look like a deploy, which gets a longer wait
BURST_SECONDS = 0.3
SELF_WRITTEN_AFTER = 3  # reloads that rewrote a file; from then on its changes are not taken for a person's


@dataclass(frozen=True)
class Scan:
    """What one driver found."""

    found: Snapshot = field(default_factory=dict)
    unread: tuple[str, ...] = ()  # paths that start with one of these could not be read
    problem: str | None = None  # why not
    changed_at: Mapping[str, float] = field(default_factory=dict)  # for the paths where the driver can tell


class Tracker:
    def __init__(self, scan: Callable[[], Mapping[str, Scan]], blobs: Blobs, generations: Generations) -> None:
        """`scan` gives each driver's scan, by the driver's prefix."""
        self._scan, self._blobs, self._generations = scan, blobs, generations
        self._scans: Mapping[str, Scan] = {}
        self.latest: Snapshot = {}
        self.recent: list[str] = []  # what the last burst changed
        self._lock = threading.RLock()
        self._looked = False
        self._digest = ""
        self._changes: list[float] = []
        self._changed_at = self._looked_at = -math.inf  # in monotonic time, which no setting of the clock moves
        self._deploying = False
        self._rewrites: Counter[str] = Counter()

    @property
    def problem(self) -> str | None:
        """Why something could not be read at the last look."""
        return "; ".join(scan.problem for scan in self._scans.values() if scan.problem) or None

    @property
    def unread(self) -> tuple[str, ...]:
        return tuple(start for scan in self._scans.values() for start in scan.unread)

    @property
    def is_blind(self) -> bool:
        """Some driver could read nothing at all, so the last look must not become a generation."""
        return any(prefix in scan.unread for prefix, scan in self._scans.items())

    def _scan_of(self, path: str) -> Scan:
        scans = self._scans
        return scans[max((prefix for prefix in scans if path.startswith(prefix)), key=len)]

    def is_unread(self, path: str) -> bool:
        return path.startswith(self._scan_of(path).unread)

    def changes_since(self, healthy: Generation) -> list[str]:
        """The paths that are known to differ between a generation and the last look."""
        paths = differing(healthy.entries, self.latest)
        unknown_then = {path for path in paths if path.startswith(healthy.unread) and path not in healthy.entries}
        return [path for path in paths if path not in unknown_then and not self.is_unread(path)]

    def _self_written(self, path: str) -> bool:
        return self._rewrites[path] >= SELF_WRITTEN_AFTER

    def look(self, ours: bool = False) -> tuple[Snapshot, str]:
        """The watched resources, and their digest. What cannot be read counts as unchanged, and never as deleted."""
        with self._lock:
            began = time.monotonic()
            self._scans = self._scan()
            found = {path: entry for scan in self._scans.values() for path, entry in scan.found.items()}
            if self.unread:
                healthy = self._generations.newest_first
                known = healthy[0].entries if healthy and not self._looked else self.latest
                found = {path: entry for path, entry in known.items() if self.is_unread(path)} | found
            changed = differing(self.latest, found)
            if changed or not self._digest:
                steady = {path: entry for path, entry in found.items() if not self._self_written(path)}
                self._digest = self._blobs.digest(state_text(steady).encode())
                if not ours:
                    self._note([path for path in changed if not self._self_written(path)])
            self.latest, self._looked, self._looked_at = found, True, began
            return found, self._digest

    def _note(self, changed: list[str]) -> None:
        now = time.time()
        times = [min(self._scan_of(path).changed_at.get(path, now if self._looked else 0), now) for path in changed]
        if times:
            self.recent = changed
            last = max(time.monotonic() - (now - max(times)), self._looked_at)
            self._deploying = any(last - DEPLOY_WINDOW < at < last - BURST_SECONDS for at in self._changes)
            self._changed_at = last
            if self._looked:
                self._changes = [*self._changes[-20:], last]

    def until_still(self, quiet: float) -> float:
        """The seconds left to wait, as of the last look."""
        return max(0, self._changed_at + quiet * (3 if self._deploying else 1) - time.monotonic())

    def wait_until_still(self, quiet: float, patience: float) -> bool:
        deadline = time.monotonic() + patience
        while self.look() and (left := self.until_still(quiet)):
            if time.monotonic() > deadline:
                return False
            time.sleep(min(left, 0.25))
        return True

    @contextmanager
    def our_writes(self) -> Iterator[None]:
        with self._lock:
            self.look()
            try:
                yield
            finally:
                self.look(ours=True)

    @contextmanager
    def reloading(self) -> Iterator[str]:
        """Gives the digest of what the reload will read, and notes the files that it rewrites."""
        before, digest = self.latest, self._digest
        yield digest
        if rewritten := differing(before, self.look()[0]):
            with self._lock:
                self._rewrites.update(rewritten)
                self._digest = ""
