"""Findings, and the diagnosis that is drawn from them. No text here holds a secret."""

from typing import Any, Literal

from mayday.rules.fixes.fix import Fix
from mayday.rules.value import Value

Layer = Literal["config", "code", "deploy", "process", "host", "dependency", "unknown"]
BLAMES_AN_EDIT = ("named_edit", "wrong_address", "wrong_request")  # the subject of such a finding is the edit's place


class Finding(Value):
    """One thing that is wrong. The most certain finding leads the diagnosis, and decides what Mayday may try.

    For scale: an address that refuses and that the error names has 0.9, an edit that the error points at has 0.85, a
    stopped process has 0.8, and an edit that nothing points at has 0.65. Below 0.5 a finding is shown but never leads.
    """

    layer: Layer
    kind: str  # a stable code, such as `refuses`; decisions go by this and never by the wording
    certainty: float
    summary: str  # one or two whole sentences, with names and figures
    subject: str = ""  # the address, path or unit that it is about
    next: tuple[str, ...] = ()  # what a person can do now
    changed: tuple[str, ...] = ()  # what differs from when the service was healthy
    rules_out_edits: bool = False  # no edit to the service's files can be the cure, so none is tried live
    reload_may_help: bool = True
    gets_grace: bool = False  # it may well end by itself, so the service is left alone for `grace`
    cure_words: tuple[str, ...] | None = None  # if given, an action must mention one of these; the first fits best
    restart_words: tuple[str, ...] = ()  # an action that starts or restarts something may mention one of these instead
    product: str = ""  # such as PostgreSQL; an action that names another product is not meant for it
    fix: Fix | None = None  # the remedy that the probe has planned, which the `host` investigator stakes
    details: dict[str, Any] = {}  # noqa: RUF012 (for the page, by `kind`; pydantic copies defaults)


class Diagnosis(Value):
    layer: Layer
    summary: str
    error: str | None = None  # the most telling error, as the service wrote it
    error_count: int = 0  # how often it was logged since the service was healthy
    changed: tuple[str, ...] = ()
    next: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()  # the most certain first
    actions: tuple[str, ...] = ()  # the declared actions that it points at
    intermittent: bool = False
    baseline: bool = True  # False if Mayday has never seen the service healthy, and so cannot tell what changed
    basis: Literal["findings", "model", "proof"] = "findings"

    @property
    def leading(self) -> Finding | None:
        return self.findings[0] if self.findings and self.findings[0].certainty >= 0.5 else None

    @property
    def found(self) -> tuple[str, str] | None:
        """What the probes found, without the counts and times that move from one look to the next."""
        return (self.leading.kind, self.leading.subject) if self.leading else None

    @property
    def cause(self) -> tuple[object, ...]:
        return self.layer, self.basis, self.intermittent, self.found
