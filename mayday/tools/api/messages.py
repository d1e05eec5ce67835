"""What the tools that watch and change a service take and return. No text here holds a secret."""

from typing import Any, Literal

from pydantic import model_validator

from mayday.models.schemas import ToolSpec
from mayday.rules.approval.gate import Gate, PartFacts
from mayday.rules.approval.review import Objection
from mayday.rules.approval.risk import TrackRecord
from mayday.rules.confirming import Signs
from mayday.rules.diagnosis.diagnosis import Diagnosis, Finding
from mayday.rules.fixes.fix import Fix
from mayday.rules.fixes.verdict import Failure
from mayday.rules.health import Health
from mayday.rules.host.outlook import EarlyWarning
from mayday.rules.triggers import Trigger
from mayday.rules.value import Value


class Patrol(Value):
    health: Health | None = None  # None if it overlapped one of Mayday's writes
    recorded: bool = False  # the files and rows are a healthy generation
    stuck: str | None = None
    problem: str | None = None  # why the files or rows could not be read
    warnings: tuple[EarlyWarning, ...] | None = None  # None unless it was recorded
    places: dict[str, str] | None = None  # where linked and outside files really lie
    signs: Signs = Signs()  # only of a failure that is being confirmed


class Triggered(Value):
    by_service: dict[str, Trigger] = {}  # noqa: RUF012 (pydantic copies defaults)


class Survey(Value):
    """The service at the start of a round."""

    health: Health
    errors: tuple[str, ...] = ()
    changed: int = 0
    restless: tuple[str, ...] = ()  # files that are still changing
    stuck: str | None = None
    seconds: float = 0  # in the service's own checks


class Diagnosed(Value):
    health: Health
    diagnosis: Diagnosis


class GraceLeft(Value):
    state: str = ""  # stopped or starting
    seconds: float = 0


class Probed(Value):
    probes: tuple[str, ...]  # those that looked; one that has no finding found nothing wrong
    findings: tuple[Finding, ...] = ()


class Preview(Value):
    problem: str | None = None  # why the fix does not apply
    diff: str = ""
    parts: tuple[PartFacts, ...] = ()
    part_gates: tuple[Gate, ...] = ()
    gate: Gate = Gate(level="never")
    effect: str = ""  # the same for the same change, whatever else is in the files
    result: str = ""  # the same for two fixes that leave the same files and run the same commands
    reloads: bool = False
    controllable: bool = True
    objections: tuple[Objection, ...] = ()
    record: TrackRecord = TrackRecord()

    @property
    def irreversible(self) -> bool:
        return any(part.irreversible for part in self.parts)


class Drafted(Value):
    fix: Fix | None = None
    problem: str | None = None


class Order(Value):
    """One application of a fix."""

    op: str  # never used twice
    incident: str
    fix: Fix
    commit: bool = False
    state: str | None = None  # if given, the watched files and rows must still have this digest
    once: str | None = None  # among orders with this key, an irreversible action starts at most once
    approved: bool = False
    result: str | None = None  # if given, the files that it leaves and the commands that it runs must have this digest
    issued: float = 0  # the caller's clock, on this host


Outcome = Literal[
    "applied",
    "failed",  # a write, the reload or an action failed; it must still be reverted
    "healthy",  # nothing was written, as the service no longer fails
    "moved",  # nothing was written, as somebody changed the files
    "refused",  # nothing was written, as the fix is not allowed
    "paused",
    "lapsed",  # this operation has been reverted already
    "stuck",
]


class Applied(Value):
    outcome: Outcome
    reason: str = ""
    failure: Failure | None = None
    diff: str = ""
    before: Health | None = None
    reloads: int = 0
    actions: int = 0
    irreversible_actions: tuple[str, ...] = ()  # those that ran and have no undo
    seconds: float = 0  # in the service's own checks, reloads and actions

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        """Histories and journals of format 1 have no `failure`, and say it only in the wording of `reason`."""
        if not isinstance(stored, dict) or "failure" in stored or stored.get("outcome") not in ("failed", "refused"):
            return stored
        reason = stored.get("reason", "")
        if reason.startswith("the reload failed"):
            return stored | {"failure": "reload"}
        return stored | {"failure": "write"} if "cannot be written" in reason else stored


Until = Literal["once", "passing", "settled"]


class Observed(Value):
    health: Health
    in_place: bool = True  # the operation's fix stood while the checks ran
    errors: tuple[str, ...] = ()
    seconds: float = 0
    harm_seconds: float = 0  # for which a check that had passed failed; a trial reports them with its revert


class Reverted(Value):
    wrote: bool = False  # there was something to take back
    stuck: str | None = None  # what failed, and the command that recovers
    edited: tuple[str, ...] = ()  # somebody changed these meanwhile, and their edit was kept
    moved: bool = False
    harm_seconds: float = 0
    reloads: int = 0
    seconds: float = 0


class Kept(Value):
    kept: bool
    diff: str = ""
    patch: str | None = None  # in base64; None if there is no file in it, or a secret that cannot be left out
    undoable: bool = False
    problem: str | None = None  # why it cannot be recorded as kept yet; it stays in place, so ask again


class Undone(Value):
    lines: tuple[str, ...] = ()
    stuck: str | None = None
    put_back: tuple[str, ...] = ()  # the paths, actions and remedies that were really taken back
    kept: tuple[str, ...] = ()  # the paths in which somebody's later edit was kept
    took_along: tuple[str, ...] = ()  # later incidents whose same fix is gone now too


class Shadowing(Value):
    parts: tuple[bool, ...]  # which parts of the fix may be trialled on a copy


class Rehearsal(Value):
    applied: Applied
    observed: Observed | None = None


class Redacted(Value):
    texts: tuple[str, ...]


class ForeignTools(Value):
    tools: tuple[ToolSpec, ...] = ()
    problems: tuple[str, ...] = ()


class ForeignResult(Value):
    text: str
