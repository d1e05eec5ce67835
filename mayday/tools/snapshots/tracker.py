"""Follows the watched files and rows from one look to the next, to tell when somebody else is changing them."""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mayday.rules.fixes.digests import state_text
from mayday.rules.fixes.fix import ROW
from mayday.tools.resources.files.tree import Files, Snapshot
from mayday.tools.resources.rows.values import DatabaseError
from mayday.tools.snapshots.blobs import Blobs
from mayday.tools.snapshots.generations import differing

if TYPE_CHECKING:
    from mayday.tools.resources.rows.database import Database

DEPLOY_WINDOW = 10  # seconds; two bursts of change within it look like a deploy, which gets a longer wait
BURST_SECONDS = 0.3
SELF_WRITTEN_AFTER = 3  # reloads that rewrote a file; from then on its changes are not taken for a person's


class Tracker:
    def __init__(self, files: Files, database: "Database | None", blobs: Blobs) -> None:
        self.files, self.database, self._blobs = files, database, blobs
        self.problem: str | None = None
        self.latest: Snapshot = {}
        self.recent: list[str] = []  # what the last burst changed
        self._lock = threading.RLock()
        self._looked = False
        self._digest = ""
        self._changes: list[float] = []
        self._changed_at = 0.0
        self._deploying = False
        self._rewrites: Counter[str] = Counter()

    def _self_written(self, path: str) -> bool:
        return self._rewrites[path] >= SELF_WRITTEN_AFTER

    def look(self, ours: bool = False) -> tuple[Snapshot, str]:
        """The files and rows, and their digest. Rows that cannot be read count as unchanged."""
        with self._lock:
            self.problem = None
            try:
                found = self.files.scan()
            except OverflowError as error:
                found, self.problem = {}, str(error)
            try:
                rows = self.database.rows() if self.database else {}
                found |= {path: entry for path, entry in rows.items() if not self.files.scope.ignores_row(path)}
            except DatabaseError as error:
                self.problem = str(error)
                found |= {path: entry for path, entry in self.latest.items() if path.startswith(ROW)}
            changed = differing(self.latest, found)
            if changed or not self._digest:
                steady = {path: entry for path, entry in found.items() if not self._self_written(path)}
                self._digest = self._blobs.digest(state_text(steady).encode())
                if not ours:
                    self._note([path for path in changed if not self._self_written(path)])
            self.latest, self._looked = found, True
            return found, self._digest

    def _note(self, changed: list[str]) -> None:
        now = time.time()
        times = [min(self.files.changed_at.get(path, now if self._looked else 0), now) for path in changed]
        if times:
            self.recent = changed
            last = max(times)
            self._deploying = any(last - DEPLOY_WINDOW < at < last - BURST_SECONDS for at in self._changes)
            self._changed_at = last
            if self._looked:
                self._changes = [*self._changes[-20:], last]

    def until_still(self, quiet: float) -> float:
        """The seconds left to wait, as of the last look."""
        return max(0, self._changed_at + quiet * (3 if self._deploying else 1) - time.time())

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
