"""Writes the undo records. Each is on disk before the first byte of its operation changes."""

import contextlib
import threading
import time
from pathlib import Path

from mayday.disk import write_durably
from mayday.rules.value import short_hash
from mayday.tools.snapshots.history import History, Operation, Stage

KEPT_RECORDS = 200  # of committed fixes, and as many again of the rest
ORDER_LIFE = 3600  # an older order is refused, so a record may go after this long without letting a late one in


class Journal:
    def __init__(self, history: History) -> None:
        self._history = history
        self.get, self.all, self.open = history.get, history.all, history.open
        self.unsaved: set[str] = set()  # the operations whose latest step is not on disk
        self._lock = threading.RLock()

    def save(self, operation: Operation) -> None:
        """Saves the unsaved steps first. Otherwise a restart could revert an old trial over this operation's writes."""
        with self._lock:
            for op in self.unsaved - {operation.id}:
                self._write(self._history.operations[op])
            self._write(operation)

    def _write(self, operation: Operation) -> None:
        write_durably(self._path(operation), operation.model_dump_json().encode())
        self._history.operations[operation.id] = operation
        self.unsaved.discard(operation.id)

    def note(self, operation: Operation, stage: Stage | None = None) -> None:
        """Saves a step that is safe to repeat. It ignores a full disk, which must not stop a revert."""
        with self._lock:
            operation.stage = stage or operation.stage
            self._history.operations[operation.id] = operation
            try:
                self.save(operation)
            except OSError:
                self.unsaved.add(operation.id)

    def catch_up(self) -> None:
        """Saves the steps that a full disk kept out, if there is room now."""
        with self._lock, contextlib.suppress(OSError):
            for op in list(self.unsaved):
                self._write(self._history.operations[op])

    def prune(self) -> None:
        ended = [operation for operation in self.all() if not operation.is_open]
        for was_kept in (True, False):
            for operation in [each for each in ended if each.was_kept == was_kept][:-KEPT_RECORDS]:
                if operation.id not in self.unsaved and operation.began < time.time() - 2 * ORDER_LIFE:
                    self._path(operation).unlink(missing_ok=True)
                    del self._history.operations[operation.id]

    def _path(self, operation: Operation) -> Path:
        return self._history.folder / f"{short_hash(operation.id)}.json"
