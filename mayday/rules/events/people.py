"""The events in which a person is asked, told or heard."""

from mayday.rules.events.base import Event
from mayday.rules.events.trials import Assessed
from mayday.rules.value import Value


class Rejection(Value):
    by: str
    reason: str
    at: str
    incident: str


class ApprovalRequested(Assessed, kind="approval_requested"):
    approval: str
    diff: str
    fix: str
    investigator: str
    cause: str
    trial: int | None
    verdict: str | None
    rejected_before: Rejection | None = None


class Reminded(Event, kind="reminder"):
    pass


class Approved(Event, kind="approved"):
    approval: str
    reason: str


class Rejected(Event, kind="rejected"):
    approval: str
    reason: str


class Withdrawn(Event, kind="withdrawn"):
    approval: str


class Answered(Event, kind="answered"):
    answer: str
    hint: str


class TakenOver(Event, kind="taken_over"):
    pass


class Requested(Event, kind="requested"):
    pass


class Reinvestigating(Event, kind="reinvestigating"):
    pass


class PauseBegan(Event, kind="paused"):
    pass


class PauseEnded(Event, kind="resumed"):
    pass


class Notified(Event, kind="notice"):
    event: str
    delivered: bool


class UndoRequested(Event, kind="undo_requested"):
    pass


class FixUndone(Event, kind="undone"):
    stuck: str | None
    put_back: tuple[str, ...]
    kept: tuple[str, ...]
    with_incident: str | None = None
