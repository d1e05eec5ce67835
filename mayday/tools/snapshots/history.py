"""The operations in the journal, for reading. Only changes/journal.py writes them."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from mayday.errors import UsageError
from mayday.rules.fixes.fix import Fix
from mayday.tools.api.messages import Applied, Reverted
from mayday.tools.snapshots.entry import Entry

FORMAT = 2

Stage = Literal["applying", "applied", "soaking", "reverting", "stuck", "reverted", "kept", "undone", "abandoned"]


class Write(BaseModel):
    path: str
    before: Entry | None
    after: Entry | None
    driver: str = ""  # format 1 names none
    place: str = ""  # where the driver wrote it


class ActionRun(BaseModel):
    name: str
    undo: tuple[str, ...] | None
    timeout: float
    stage: Literal["running", "ended", "undone", "unknown"] = "running"  # unknown: cut short, and a person knows


class RemedyRun(BaseModel):
    name: str
    subject: str
    plan: str  # as JSON; it holds all that the undo needs
    reversible: bool
    reload: str
    stage: Literal["planned", "begun", "undone"] = "planned"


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
    remedies: list[RemedyRun] = []
    reloaded: bool = False  # the reload has followed its remedies
    reload_owed: bool = False  # the service may have read the changed files
    process: tuple[int, str] | None = None  # the command under way: its id and birth
    healed: bool = False  # every check passed with it in place
    was_kept: bool = False
    retries_revert: bool = False  # its revert failed in a way that is safe to try again without a person
    applied: Applied | None = None
    reverted: Reverted | None = None

    @property
    def is_under_way(self) -> bool:
        return self.stage in ("applying", "applied", "reverting")

    @property
    def is_in_place(self) -> bool:
        return self.stage in ("applied", "soaking")

    @property
    def is_open(self) -> bool:
        return self.is_under_way or self.stage in ("soaking", "stuck")

    @property
    def is_undoable(self) -> bool:
        remedied = any(run.reversible and run.stage != "planned" for run in self.remedies)
        return bool(self.writes) or any(run.undo for run in self.actions) or remedied

    @property
    def lasting(self) -> list[str]:
        """What has run, and cannot be taken back."""
        remedies = (run.name for run in self.remedies if not run.reversible and run.stage != "planned")
        return [*remedies, *(run.name for run in self.actions if not run.undo)]

    @property
    def blobs(self) -> set[str]:
        entries = [entry for write in self.writes for entry in (write.before, write.after) if entry]
        entries += [entry for versions in self.sources.values() for entry in versions]
        return {digest for entry in entries for digest in (entry.digest, entry.extra) if digest}


class History:
    def __init__(self, home: Path, writable: bool = True) -> None:
        self.folder = home / "journal"
        if writable:
            self.folder.mkdir(mode=0o700, exist_ok=True)
        loaded = sorted(map(_load, self.folder.glob("[0-9a-f]*.json")), key=lambda operation: operation.began)
        self.operations = {operation.id: operation for operation in loaded}
        self.epoch = 0  # goes up as each change to the service begins, and again as it ends

    def get(self, op: str) -> Operation | None:
        return self.operations.get(op)

    def all(self) -> list[Operation]:
        return list(self.operations.values())

    def open(self) -> list[Operation]:
        """Newest first, which is the order of undoing."""
        return [operation for operation in reversed(self.all()) if operation.is_open]

    @property
    def is_changing(self) -> bool:
        return any(operation.is_under_way for operation in self.open())

    @property
    def stuck(self) -> str | None:
        """Why Mayday may not write to the service until a person has answered."""
        return next((op.reverted.stuck for op in self.open() if op.stage == "stuck" and op.reverted), None)


def _load(path: Path) -> Operation:
    try:
        operation = Operation.model_validate_json(path.read_bytes())
    except ValueError:
        raise UsageError(f"{path} is not a journal record; check the service's files, then move it away") from None
    if operation.format > FORMAT:
        raise UsageError(f"{path} has format {operation.format}, from a newer Mayday")
    for write in operation.writes if operation.format == 1 else ():  # it has one place, and only for its files
        if any(entry and entry.kind in ("file", "link", "opaque") for entry in (write.before, write.after)):
            write.place = operation.root
    return operation
