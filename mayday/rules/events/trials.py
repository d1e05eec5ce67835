"""The events of trials and reviews. `trial` is the number of a trial, or None for a commit."""

from mayday.rules.approval.gate import Gate
from mayday.rules.approval.risk import Risk
from mayday.rules.events.base import Event
from mayday.rules.health import Health


class Ruled(Event, kind="parliament"):
    ruling: str
    verdict: str


class Argued(Event, kind="argument"):
    ruling: str


class CopyCompared(Event, kind="shadow"):
    usable: bool
    seconds: float


class FixApplied(Event, kind="applied"):
    trial: int | None
    commit: bool
    shadow: bool
    fix: str
    investigator: str
    outcome: str
    reason: str
    diff: str
    before: Health | None
    reloads: int
    actions: int
    irreversible_actions: tuple[str, ...] = ()
    seconds: float


class Checked(Event, kind="checked"):
    trial: int | None
    health: Health
    seconds: float
    harm_seconds: float = 0


class FixReverted(Event, kind="reverted"):
    harm_seconds: float = 0
    trial: int | None
    wrote: bool
    stuck: str | None
    edited: tuple[str, ...]
    moved: bool
    reloads: int
    seconds: float


class Controlled(Event, kind="control"):
    trial: int | None
    health: Health
    seconds: float
    shadow: bool = False


class Assessed(Event):
    """What Risk, the Reviewer and the policy said of the fix."""

    gate: Gate
    irreversible: bool
    reloads: bool
    risk: Risk
    objections: tuple[str, ...]


class TrialJudged(Assessed, kind="verdict"):
    trial: int | None
    fix: str
    investigator: str
    verdict: str
    reason: str
    better: tuple[str, ...]
    worse: tuple[str, ...]
    harmful: bool = False
    shadow: bool


class Suggested(Assessed, kind="suggestion"):
    diff: str
    cause: str


class Objected(Event, kind="objection"):
    fix: str
    experiment: str


class Rebutted(Event, kind="rebuttal"):
    evidence: tuple[str, ...]
    closed: bool


class Reviewed(Event, kind="review"):
    fix: str
    open: bool
