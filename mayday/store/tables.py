"""The store's tables. A change here needs a migration in migrations/versions/."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, Column, Index, Integer, UniqueConstraint
from sqlmodel import Field, SQLModel


def now() -> datetime:
    return datetime.now(UTC)


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _json(empty: type) -> Any:
    return Field(default_factory=empty, sa_type=JSON)


def _serial() -> Any:
    return Field(default=None, primary_key=True, sa_type=BigInteger().with_variant(Integer, "sqlite"))


class Service(SQLModel, table=True):
    name: str = Field(primary_key=True)
    task_queue: str
    namespace: str = "default"
    about: dict[str, Any] = _json(dict)  # what pages show of its mayday.toml
    retired: bool = False  # it has left mayday.toml
    state: str = "unknown"
    health: dict[str, Any] = _json(dict)
    problem: str | None = None
    patrolled_at: datetime | None = None
    late_at: datetime | None = None  # by when the next patrol must have ended
    last_healthy_at: datetime | None = None
    last_healthy_snapshot: datetime | None = None
    failing_since: datetime | None = None  # when a patrol first saw the present failure
    last_closed_at: datetime | None = None
    paused_until: datetime | None = None
    paused_by: str | None = None
    dismissed: list[str] = _json(list)
    pings: dict[str, float] = _json(dict)
    drift: list[dict[str, Any]] | None = Field(default=None, sa_column=Column(JSON(none_as_null=True)))  # the open ones
    places: dict[str, str] | None = Field(default=None, sa_type=JSON)  # where linked and outside files really lie
    warnings: list[dict[str, Any]] | None = Field(default=None, sa_column=Column(JSON(none_as_null=True)))

    @property
    def standing_warnings(self) -> list[str]:
        return [each["text"] for each in self.warnings or () if each["ended_at"] is None]

    @property
    def paused(self) -> bool:
        return self.paused_until is not None and self.paused_until > now()

    @property
    def late(self) -> bool:
        return self.late_at is None or self.late_at < now()


class Sample(SQLModel, table=True):
    """One minute of patrols."""

    service: str = Field(primary_key=True)
    minute: int = Field(primary_key=True)  # since the epoch
    patrols: int
    healthy: int
    seconds: float  # of each patrol's slowest check, summed


class Incident(SQLModel, table=True):
    __table_args__ = (
        Index("ix_incident_service_opened", "service", "opened_at"),
        Index("ix_incident_status_opened", "status", "opened_at"),
    )

    id: str = Field(primary_key=True)
    service: str
    open_for: str | None = Field(default=None, unique=True)  # the service while it is open, so that it has only one
    status: str = "investigating"
    reason: str = ""  # why it has that status
    summary: str
    category: str = ""
    signature: str
    opened_at: datetime = Field(index=True)
    closed_at: datetime | None = None
    last_healthy_at: datetime | None = None  # the last patrol that passed before it
    noticed_at: datetime | None = None  # before `opened_at` if the service was paused, or the failure dismissed
    closing_at: datetime | None = None  # the checks pass again, and it ends then if they go on passing
    undone_at: datetime | None = None  # its kept fix no longer stands
    taken_by: str | None = None  # the person who has it, for whom Mayday writes nothing
    trouble: str | None = None  # why Mayday itself cannot work on it
    diagnosis: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    drift: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    life: int = 1  # each re-investigation begins another, with a new budget
    answer: str | None = None  # reinvestigate or dismiss, until the workflow has heard it
    hint: str = ""
    events: int = 0
    archived: bool = Field(default=False, index=True)  # its histories are all among its documents


class Event(SQLModel, table=True):
    __table_args__ = (UniqueConstraint("incident_id", "key"), UniqueConstraint("incident_id", "number"))

    id: int | None = _serial()
    incident_id: str = Field(foreign_key="incident.id")
    number: int  # 1, 2, 3... within its incident, with no gap
    key: str  # the same when a step is retried, so that it is recorded once
    at: datetime = Field(default_factory=now)
    kind: str
    actor: str
    text: str
    data: dict[str, Any] = _json(dict)


class Approval(SQLModel, table=True):
    id: str = Field(primary_key=True)
    incident_id: str = Field(foreign_key="incident.id", index=True)
    fix_id: str
    diff: str
    detail: dict[str, Any] = _json(dict)
    state: str = "open"  # open, approved, rejected or withdrawn
    opened_at: datetime = Field(default_factory=now)
    decided_at: datetime | None = None
    decided_by: str | None = None
    reason: str = ""
    heard: bool = False  # the workflow has read the decision
    used_by: str | None = None


class Call(SQLModel, table=True):
    """A tool call or a model call, as it was run or refused."""

    incident_id: str = Field(foreign_key="incident.id", primary_key=True)
    id: str = Field(primary_key=True)
    life: int
    investigator: str
    kind: str  # tool or model
    name: str
    arguments: dict[str, Any] = _json(dict)
    outcome: str  # running, done, failed or refused
    reason: str = ""
    result: dict[str, Any] = _json(dict)
    tokens: int = Field(default=0, sa_type=BigInteger)
    seconds: float = 0
    at: datetime = Field(default_factory=now, index=True)


class Contract(SQLModel, table=True):
    incident_id: str = Field(foreign_key="incident.id", primary_key=True)
    life: int = Field(primary_key=True)
    investigator: str = Field(primary_key=True)
    terms: dict[str, Any] = _json(dict)


class Document(SQLModel, table=True):
    """Large text that histories name but do not hold."""

    incident_id: str = Field(foreign_key="incident.id", primary_key=True)
    name: str = Field(primary_key=True)
    body: str


class Trust(SQLModel, table=True):
    investigator: str = Field(primary_key=True)
    category: str = Field(primary_key=True)
    value: float
    right: int = 0
    wrong: int = 0


class CaseFile(SQLModel, table=True):
    __table_args__ = (Index("ix_casefile_service_at", "service", "at"),)

    incident_id: str = Field(foreign_key="incident.id", primary_key=True)
    service: str
    at: datetime = Field(default_factory=now, index=True)
    category: str
    signature: str
    error_signature: str
    summary: str
    cause: str
    investigator: str
    fix: dict[str, Any] = _json(dict)
    diff: str
    failed: list[str] = _json(list)


class Alert(SQLModel, table=True):
    __table_args__ = (Index("ix_alert_waiting", "service", "firing", "incident_id"),)

    key: str = Field(primary_key=True)  # the same for every repeat of one alert
    service: str
    firing: bool = True
    text: str
    received_at: datetime = Field(default_factory=now)
    incident_id: str | None = None


class Ruling(SQLModel, table=True):
    """The Parliament's ledger."""

    id: int | None = _serial()
    key: str = Field(unique=True)
    parliament: str
    at: datetime = Field(default_factory=now, index=True)
    motion: dict[str, Any] = _json(dict)  # all that the ruling was made from
    outcome: dict[str, Any] = _json(dict)


class Slots(SQLModel, table=True):
    """Who holds a Parliament's slots, who waits, and the restarts of the last hour."""

    __tablename__ = "floor"

    parliament: str = Field(primary_key=True)
    state: dict[str, Any] = _json(dict)


class SignOut(SQLModel, table=True):
    """A browser session that has ended, although its cookie has not expired."""

    session: str = Field(primary_key=True)
    expires: int = Field(sa_type=BigInteger)  # in seconds since the epoch
