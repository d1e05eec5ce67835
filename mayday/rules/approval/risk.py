"""The risk of a fix, from facts that are known before its trial."""

from collections.abc import Sequence
from typing import Literal

from mayday.rules.approval.gate import Gate, PartFacts
from mayday.rules.value import Value

# The first five weights add up to the default threshold. So by default only new content takes a fix over it. A declared
# action or a return to a healthy generation never does.
SIZE, DEPENDENTS, IRREVERSIBLE, DOWNTIME, RECORD = 0.1, 0.1, 0.2, 0.15, 0.15
NEW_CONTENT = 0.8
CODE_LINE = 2  # a new line of code weighs as much as this many lines of config


class TrackRecord(Value):
    """How earlier fixes to the same files, rows or actions ended."""

    held: int = 0
    went_badly: int = 0


class Exposure(Value):
    """What a fix could take down with it."""

    reloads: bool = False
    passing: int = 0
    checks: int = 1
    dependents: int = 0


class Risk(Value):
    score: float = 0
    reasons: tuple[str, ...] = ()  # each with its share of the score, largest first


def _towards_one(amount: float, half: float) -> float:
    return amount / (amount + half)


def _counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def score(parts: Sequence[PartFacts], exposure: Exposure, record: TrackRecord) -> Risk:
    changes = [part for part in parts if part.area in ("config", "code")]
    new = [part for part in changes if part.is_new]
    lines, places = sum(part.lines for part in changes), len({part.path for part in changes})
    weight = sum(part.lines * (CODE_LINE if part.area == "code" else 1) for part in new)
    runs = "runs an action" if any(part.area == "action" for part in parts) else "changes the host"
    shock = runs if len(changes) < len(parts) else "reloads the service" if exposure.reloads else None
    at_stake = 0.4 + 0.6 * min(1, exposure.passing / max(1, exposure.checks))
    earlier = record.held + record.went_badly
    shares = [
        (
            NEW_CONTENT * _towards_one(weight, 10),
            f"it writes or removes {_counted(sum(part.lines for part in new), 'line')} as no healthy generation had it",
        ),
        (
            SIZE * _towards_one(lines + 10 * places, 50),
            f"it changes {_counted(lines, 'line')} in {_counted(places, 'place')}",
        ),
        (
            DEPENDENTS * _towards_one(exposure.dependents, 2),
            f"it is needed by {_counted(exposure.dependents, 'service')}",
        ),
        (IRREVERSIBLE * any(part.irreversible for part in parts), "it cannot be undone"),
        (
            DOWNTIME * at_stake * (1 if shock else 0.5),
            f"it {shock or 'takes effect at once'}, with {exposure.passing} of {exposure.checks} checks still passing",
        ),
        (RECORD * record.went_badly / (earlier + 1), f"{record.went_badly} of {earlier} such fixes went badly before"),
    ]
    reasons = (f"{why} (+{share:.2f})" for share, why in sorted(shares, reverse=True) if share >= 0.005)
    return Risk(score=round(min(1, sum(share for share, _ in shares)), 2), reasons=tuple(reasons))


def gate_for_risk(risk: Risk, threshold: float, over: Literal["ask", "block"]) -> Gate:
    if risk.score <= threshold:
        return Gate(level="auto")
    reason = f"its risk of {risk.score:g} is over contract.risk, {threshold:g}"
    return Gate(level="never" if over == "block" else "ask-first", reasons=(reason,))
