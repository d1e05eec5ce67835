"""The events of committing a fix, and of ending an incident."""

from mayday.rules.events.base import Event
from mayday.rules.health import Health


class Committed(Event, kind="committed"):
    fix: str
    controlled: bool
    soak: float


class RolledBack(Event, kind="rolled_back"):
    health: Health


class FixKept(Event, kind="kept"):
    fix: str
    investigator: str
    cause: str
    diff: str
    patch: str | None
    undoable: bool


class TrustMoved(Event, kind="trust"):
    investigator: str
    category: str
    stake: float
    right: bool
    before: float
    after: float


class Resolved(Event, kind="resolved"):
    trials: int
    reloads: int


class Recovered(Event, kind="recovered"):
    health: Health
    superseded: bool = False  # `health` shows a different failure, which gets an incident of its own


class PassingAgain(Event, kind="passing"):
    seconds: float


class FailingAgain(Event, kind="failing_again"):
    health: Health


class Inconclusive(Event, kind="inconclusive"):
    reason: str
    own_failure: bool = False  # Mayday could not work on it


class Troubled(Event, kind="trouble"):
    pass


class NeedsAttention(Event, kind="needs_attention"):
    reason: str


class Reported(Event, kind="reported"):
    pass


class Dismissed(Event, kind="dismissed"):
    reverted: tuple[str, ...]


class LookedBack(Event, kind="retrospective"):
    detection_seconds: float | None
    suggested_check: str | None
