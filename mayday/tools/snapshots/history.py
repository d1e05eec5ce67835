"""The undo records. Each is on disk before the first byte of its operation changes."""

import contextlib
import time
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from mayday.disk import write_durably
from mayday.errors import UsageError
from mayday.rules.fixes.fix import Fix
from mayday.rules.value import short_hash
from mayday.tools.api.messages import Applied, Reverted
from mayday.tools.resources.files.tree import Entry

FORMAT = 1
KEPT_RECORDS = 200  # of committed fixes, and as many again of the rest
ORDER_LIFE = 3600  # an older order is refused, so a record may go after this long without letting a late one in

Stage = Literal["applying", "applied", "soaking", "reverting", "stuck", "reverted", "kept", "undone", "abandoned"]


class Write(BaseModel):
    path: str
    before: Entry | None
    after: Entry | None


class ActionRun(BaseModel):
    name: str
    undo: tuple[str, ...] | None
    timeout: float
    stage: Literal["running", "ended", "undone", "unknown"] = "running"  # unknown: cut short, and a person knows


class Operation(BaseModel):
    format: int = FORMAT
    id: str
    stage: Stage
    began: float
    incident: str = ""
    fix: Fix = Fix()
    commit: bool = False
    once: str | None = None
    effect: str = ""
    diff: str = ""
    root: str = ""
    state: str = ""  # the digest of the watched files and rows before it
    writes: list[Write] = []
    new_folders: list[str] = []
    sources: dict[str, list[Entry]] = {}  # the healthy versions that it restored from
    actions: list[ActionRun] = []
    reload_owed: bool = False  # the service may have read the changed files
    process: tuple[int, str] | None = None  # the command under way: its id and birth
    healed: bool = False  # every check passed with it in place
    was_kept: bool = False
    applied: Applied | None = None
    reverted: Reverted | None = None

    @property
    def is_under_way(self) -> bool:
        return self.stage in ("applying", "applied", "reverting")

    @property
    def is_open(self) -> bool:
        return self.is_under_way or self.stage in ("soaking", "stuck")

    @property
    def blobs(self) -> set[str]:
        entries = [entry for write in self.writes for entry in (write.before, write.after) if entry]
        entries += [entry for versions in self.sources.values() for entry in versions]
        return {digest for entry in entries for digest in (entry.digest, entry.extra) if digest}


class Journal:
    def __init__(self, home: Path) -> None:
        self._folder = home / "journal"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        loaded = sorted(map(_load, self._folder.glob("[0-9a-f]*.json")), key=lambda operation: operation.began)
        self._operations = {operation.id: operation for operation in loaded}

    def get(self, op: str) -> Operation | None:
        return self._operations.get(op)

    def all(self) -> list[Operation]:
        return list(self._operations.values())

    def open(self) -> list[Operation]:
        """Newest first, which is the order of undoing."""
        return [operation for operation in reversed(self.all()) if operation.is_open]

    def save(self, operation: Operation) -> None:
        write_durably(self._path(operation), operation.model_dump_json().encode())
        self._operations[operation.id] = operation

    def note(self, operation: Operation, stage: Stage | None = None) -> None:
        """For a step that is safe to repeat: a full disk must not stop a revert."""
        operation.stage = stage or operation.stage
        self._operations[operation.id] = operation
        with contextlib.suppress(OSError):
            self.save(operation)

    def prune(self) -> None:
        ended = [operation for operation in self.all() if not operation.is_open]
        for was_kept in (True, False):
            for operation in [each for each in ended if each.was_kept == was_kept][:-KEPT_RECORDS]:
                if operation.began < time.time() - 2 * ORDER_LIFE:
                    self._path(operation).unlink(missing_ok=True)
                    del self._operations[operation.id]

    def _path(self, operation: Operation) -> Path:
        return self._folder / f"{short_hash(operation.id)}.json"


def _load(path: Path) -> Operation:
    try:
        operation = Operation.model_validate_json(path.read_bytes())
    except ValueError:
        raise UsageError(f"{path} is not a journal record; check the service's files, then move it away") from None
    if operation.format > FORMAT:
        raise UsageError(f"{path} has format {operation.format}, from a newer Mayday")
    return operation
