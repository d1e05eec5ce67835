"""What the checks said."""

from typing import Literal

from mayday.rules.value import Value, short_hash

Symptom = Literal[
    "ok",
    "down",
    "timeout",
    "status",
    "content",
    "exit",
    "slow",
    "stale",
    "log",
    "reload",
    "certificate",
    "disk",
    "unread",
]
RELOAD_CHECK = "(reload)"  # fails while the files are those that a reload refused


class CheckResult(Value):
    name: str
    symptom: Symptom
    detail: str = ""
    status: int | None = None
    seconds: float = 0
    advisory: bool = False
    framable: bool = True  # a page may show the answer in a frame
    untested: bool = False  # it passes only because nobody has asked for what failed, which proves nothing

    @property
    def passed(self) -> bool:
        return self.symptom == "ok"


class Health(Value):
    checks: tuple[CheckResult, ...]
    at: float  # when the checks began, in seconds since the epoch
    state: str = ""  # a digest of the watched files and rows

    @property
    def failing(self) -> list[CheckResult]:
        return [check for check in self.checks if not check.passed and not check.advisory]

    @property
    def healthy(self) -> bool:
        return not self.failing

    @property
    def is_down(self) -> bool:
        """It fails only in that nothing listens."""
        return {check.symptom for check in self.failing} == {"down"}

    @property
    def is_unanswered(self) -> bool:
        """Nothing answers, which a proxy reports as a status. Checks that send no request may fail with that."""
        asking = [check for check in self.failing if check.symptom not in ("exit", "stale", "log")]
        silent = [check.symptom in ("down", "timeout") or check.status in (502, 503, 504) for check in asking]
        return bool(silent) and all(silent)

    @property
    def is_unknown(self) -> bool:
        """It fails only in that Mayday cannot read its logs, so the service itself may be well."""
        return {check.symptom for check in self.failing} == {"unread"}

    @property
    def untested(self) -> list[str]:
        return [check.name for check in self.checks if check.untested and not check.advisory]

    @property
    def symptoms(self) -> set[str]:
        return {f"{check.name} {check.symptom} {check.status}" for check in self.failing}

    @property
    def signature(self) -> str:
        """The same for two failures of one kind."""
        return short_hash(*sorted(self.symptoms))

    @property
    def summary(self) -> str:
        lines = [f"{check.name}: {check.detail.partition(chr(10))[0][:120]}" for check in self.failing]
        more = f"; and {len(lines) - 3} more" if len(lines) > 3 else ""
        return "; ".join(lines[:3]) + more or "every check passes"


def compare(before: Health, after: Health) -> tuple[list[str], list[str]]:
    """The names of the checks that got better, and of those that got worse."""
    was, now = ({check.name for check in health.failing} for health in (before, after))
    return sorted(was - now), sorted(now - was)
