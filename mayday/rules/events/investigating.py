"""The events of opening and investigating an incident."""

from typing import Any

from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.events.base import Event
from mayday.rules.health import Health
from mayday.rules.investigation.auction import Bid
from mayday.rules.investigation.contract import Spend


class Opened(Event, kind="opened"):
    health: Health


class AlertJoined(Event, kind="alert"):
    pass


class Drilled(Event, kind="drill"):
    pass


class Briefed(Event, kind="brief"):
    incident: str
    service: str
    round: int
    category: str
    health: Health
    errors: tuple[str, ...]
    changed: int
    precedents: tuple[dict[str, Any], ...]
    notes: tuple[str, ...]
    seconds: float


class Seated(Event, kind="auction"):
    round: int
    bids: tuple[Bid, ...]


class Signed(Event, kind="contract"):
    investigator: str
    tools: tuple[str, ...]
    limit: Spend
    denied: tuple[str, ...]
    added: int


class Amended(Event, kind="amendment"):
    investigator: str
    reason: str
    tool: str | None
    more: Spend
    granted: bool
    denial: str


class CallRefused(Event, kind="refused"):
    call: str = ""


class Staked(Event, kind="hypothesis"):
    round: int
    cause: str
    confidence: float
    evidence: tuple[str, ...]
    fix: str | None
    struck: tuple[str, ...]
    revised: bool


class Attacked(Event, kind="attack"):
    round: int
    target: str
    argument: str
    evidence: tuple[str, ...]
    struck: tuple[str, ...]


class StoodBy(Event, kind="held"):
    round: int
    argument: str
    evidence: tuple[str, ...]
    struck: tuple[str, ...]


class Agreed(Event, kind="agreed"):
    round: int
    backers: tuple[str, ...]
    fix: str | None


class Judged(Event, kind="judge"):
    round: int
    order: tuple[str, ...]
    rejected: tuple[str, ...]
    reason: str
    by_model: bool


class Unfit(Event, kind="unfit"):
    pass


class FailedOver(Event, kind="failover"):
    from_model: str
    to_model: str
    reason: str


class ModelFailed(Event, kind="model_failed"):
    reason: str


class InvestigatorFailed(Event, kind="investigator_failed"):
    pass


class Restarted(Event, kind="restarted"):
    pass


class DiagnosisMade(Event, kind="diagnosis"):
    diagnosis: Diagnosis


class GraceGiven(Event, kind="grace"):
    state: str
    seconds: float
