"""What a trial showed."""

from typing import Literal

from mayday.rules.fixes.fix import Fix
from mayday.rules.health import RELOAD_CHECK, Health
from mayday.rules.value import Value

# passed: it healed, and no control was run. void: the trial was cut short, and shows nothing.
Verdict = Literal["proven", "refuted", "unproven", "passed", "void"]
Failure = Literal["write", "reload", "action"]  # the step that kept a fix from taking effect
SHORTEST_CONTROL, CONTROL_MARGIN = 0.5, 3


class Ruling(Value):
    verdict: Verdict
    reason: str


class Attempt(Value):
    """A finished trial, as evidence for the next round."""

    number: int
    fix: Fix
    verdict: Verdict
    reason: str
    failure: Failure | None = None
    on_copy: bool = False
    better: tuple[str, ...] = ()
    worse: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # what the service said with the fix in place

    @property
    def healed(self) -> bool:
        return self.verdict in ("proven", "passed")

    @property
    def made_it_worse(self) -> bool:
        return bool(set(self.worse) - {RELOAD_CHECK})


def control_seconds(healed_after: float) -> float:
    """How long a control must last to outwait a slow start, given how soon the checks passed with the fix."""
    return max(SHORTEST_CONTROL, CONTROL_MARGIN * healed_after)


def has_failed_again(before: Health, now: Health) -> bool:
    """It fails exactly as it did before the fix. A check that looks back over a span of time cannot show that soon."""
    looks_back = any(check.symptom in ("log", "stale") for check in now.failing)
    return not now.healthy and now.symptoms == before.symptoms and not looks_back


def rule(failure: str | None, with_fix: Health | None, control: Health | None) -> Ruling:
    """`failure` is why the fix did not take effect: a write, the reload or an action failed."""
    if failure:
        return Ruling(verdict="refuted", reason=failure)
    if with_fix is None:
        return Ruling(verdict="void", reason="it was cut short before the checks ran")
    if not with_fix.healthy:
        return Ruling(verdict="refuted", reason=f"still failing: {with_fix.summary}")
    if untested := with_fix.untested:
        return Ruling(verdict="unproven", reason=f"{untested[0]} is silent, but nobody has asked for what failed")
    if control is None or (control.healthy and control.untested):
        return Ruling(verdict="passed", reason="every check passed with the fix")
    if control.healthy:
        return Ruling(verdict="unproven", reason="every check passes without the fix too")
    return Ruling(verdict="proven", reason="every check passed with the fix, and the service failed again without it")
