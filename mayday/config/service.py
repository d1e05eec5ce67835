"""The `[[service]]` table."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from mayday.config.check import Check, Label
from mayday.config.fields import (
    Command,
    Count,
    DatastoreUrl,
    Duration,
    Glob,
    Name,
    Period,
    ReadGlob,
    Table,
    Url,
    unique,
)
from mayday.config.git import Git
from mayday.rules.approval.gate import Area, Level
from mayday.rules.triggers import TRIGGERS, Trigger


class Action(Table):
    name: Label
    description: str = ""
    """When it helps. Investigators match this against the errors."""
    command: Command
    undo: Command | None = None
    """Without it the action is irreversible."""
    timeout: Period = 60


class SettingsTable(Table):
    table: str
    key: str = "name"
    value: str = "value"


class Database(Table):
    url: str
    """A SQLAlchemy URL; a relative SQLite path starts at root."""
    settings: SettingsTable | None = None
    """The one table whose rows a fix may change, under policy.config."""


class Policy(Table):
    config: Level = "auto"
    code: Level = "ask-first"
    action: Level = "ask-first"
    host: Level | None = None
    """For Mayday's own host remedies. By default it is ask-first, or never where `action` is never."""
    rollback: Level = "ask-first"
    """For a rollback that changes an image, or files that `config` and `code` do not cover. `code` applies too."""
    soak: Duration = 30
    """How long a committed fix must hold before the incident is resolved."""
    control: bool = True
    """Whether a fix must be shown to be needed, by failing again without it."""
    protect: tuple[str, ...] = ()
    """Globs of files, keys or rows: a fix that touches one is ask-first at least."""
    repeat_limit: Annotated[int, Field(ge=1)] = 3
    """The same fix, needed this many times within `repeat_window`, is ask-first."""
    repeat_window: Duration = 3600
    host_repeat_window: Duration = 7 * 86400
    """Takes the place of `repeat_window` for a host remedy."""
    remind: Period = 1800
    """Until the first reminder of a waiting approval. Each later one waits twice as long, up to a day."""

    @property
    def levels(self) -> dict[Area, Level]:
        host = self.host or ("never" if self.action == "never" else "ask-first")
        return {"config": self.config, "code": self.code, "action": self.action, "host": host}


class Contract(Table):
    """Ceilings for one incident."""

    trials: Count = 30
    reloads: Count = 70
    tool_calls: Count = 200
    tokens: Count = 100_000
    model_requests: Count = 40
    time: Period = 900
    """For investigations and trials. Waiting for a person does not count."""
    risk: Annotated[float, Field(ge=0, le=1)] = 0.7
    """The highest risk score that goes ahead unasked."""
    over_risk: Literal["ask", "block"] = "ask"
    confidence_gap: Annotated[float, Field(ge=0, le=1)] = 0.3
    """Rival hypotheses that diverge by more go to the Judge."""


class LogCommand(Table):
    command: Command
    """Prints the latest lines of a log, and exits."""


LogSource = Annotated[
    Annotated[ReadGlob, Tag("(glob)")] | Annotated[LogCommand, Tag("(table)")],
    Discriminator(lambda source: "(table)" if isinstance(source, dict | LogCommand) else "(glob)"),
]


class Shadow(Table):
    command: Command
    """Runs a copy of the service from {dir} on {port}, in the foreground."""
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """The live port, which the checks' addresses name; by default, that of the first check."""
    areas: tuple[Literal["config", "code"], ...] = ("config", "code")
    """The kinds of file whose fixes are trialled on the copy."""
    exclude: tuple[Glob, ...] = ()
    """Files and folders of root that are not copied."""
    startup: Period = 10
    """The longest that the copy may take to listen."""


class Service(Table):
    name: Name
    root: Path
    """Relative to mayday.toml if not absolute. Paths and commands start here."""
    interval: Period = 5
    """Between regular patrols."""
    triggers: tuple[Trigger, ...] = TRIGGERS
    """What starts a patrol at once: the process exits, a watched file or the deploy changes, a new error is logged."""
    logs: tuple[LogSource, ...] = ()
    """Globs of files, or { command = [...] } tables. Read only."""
    runbooks: tuple[ReadGlob, ...] = ()
    """Globs of text or Markdown files. Read only."""
    metrics: Url | None = None
    """An endpoint in Prometheus's text format."""
    config: tuple[Glob, ...] = ()
    """Files that a fix may change, under policy.config."""
    code: tuple[Glob, ...] = ()
    """Files that a fix may change, under policy.code. A file in both lists is code."""
    outside: tuple[ReadGlob, ...] = ()
    """Files outside root that a fix may change, under policy.config."""
    ignore: tuple[Glob, ...] = ()
    """Files that are neither watched nor changed, though `config` or `code` matches them; `row:GLOB` names rows."""
    reload: Command | None = None
    """Makes a change, or its undoing, take effect."""
    reload_timeout: Period = 60
    settle: Duration = 3
    """The longest that checks may take to pass after a change. Mayday waits longer while the service is starting."""
    grace: Duration = 60
    """How long a service that is stopped or starting, and has not crashed, is left alone."""
    quiet: Duration = 1
    """How long the watched files must have stood still before Mayday writes."""
    lease: Period = 15
    """How long a trial may go unattended before the tool server reverts it."""
    depends_on: tuple[str, ...] = ()
    """Services that are healed before this one."""
    impact: Annotated[int, Field(ge=1, le=10)] = 5
    """How much an outage matters, when incidents compete."""
    check: Annotated[tuple[Check, ...], Field(max_length=50)]
    action: tuple[Action, ...] = ()
    database: Database | None = None
    datastores: tuple[DatastoreUrl, ...] = ()
    """URLs with an administrator's login, for looking into PostgreSQL, MySQL or Redis and for ending sessions."""
    policy: Policy = Policy()
    contract: Contract = Contract()
    shadow: Shadow | None = None
    git: Git | None = None

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        unique([check.name for check in self.check], "checks")
        unique([action.name for action in self.action], "actions")
        if all(check.advisory for check in self.check):
            raise ValueError("a service needs at least one check that is not advisory")
        if not self.logs and (kind := next((check.kind for check in self.check if check.reads_logs), None)):
            raise ValueError(f"{'a' if kind == 'log' else 'an'} {kind} check needs `logs`, or it could never fail")
        return self

    @property
    def longest_check(self) -> float:
        return max(check.timeout for check in self.check)

    @property
    def commands(self) -> list[Command]:
        """Every command that these settings declare."""
        every = [self.reload, self.shadow.command if self.shadow else None, *(check.command for check in self.check)]
        every += [command for action in self.action for command in (action.command, action.undo)]
        every += [log.command for log in self.logs if isinstance(log, LogCommand)]
        return list(filter(None, every))

    def action_named(self, name: str) -> Action | None:
        return next((action for action in self.action if action.name == name), None)
