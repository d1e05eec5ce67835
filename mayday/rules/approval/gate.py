"""The human gate: how far a fix may go before a person is asked."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from mayday.rules.value import Value

Level = Literal["auto", "approve", "ask-first", "never"]
Area = Literal["config", "code", "action", "host"]


class Gate(Value):
    level: Level
    reasons: tuple[str, ...] = ()

    @property
    def may_trial(self) -> bool:
        return self.level in ("auto", "approve")


class PartFacts(Value):
    """What one part really does, as the tool server works it out."""

    area: Area
    path: str = ""
    removed: tuple[str, ...] = ()  # the first lines only, with handles for secrets
    added: tuple[str, ...] = ()
    lines: int = 0
    restores: bool = False  # it returns to a healthy generation
    repairs: bool = False  # it only puts one misspelled name right, or mends punctuation
    irreversible: bool = False
    protected: str | None = None  # the `protect` entry that it touches
    novelties: tuple[str, ...] = ()  # what it brings in that no healthy generation had
    gate: Gate | None = None  # what its driver demands, besides the level of its area

    @property
    def is_new(self) -> bool:
        """Returns whether the part's content was newly written. Only such a part is reviewed."""
        return self.area in ("config", "code") and not self.restores and not self.repairs


def strictest(gates: Iterable[Gate]) -> Gate:
    every = list(gates)
    level: Level = max((gate.level for gate in every), key=get_args(Level).index, default="auto")
    reasons = (reason for gate in every if gate.level != "auto" for reason in gate.reasons)
    return Gate(level=level, reasons=tuple(dict.fromkeys(reasons)))


def policy_says(key: Area | Literal["rollback"], level: Level) -> str:
    """One key of the policy as a clause, which ends with the key's name."""
    subjects = {"action": "restarts and actions", "host": "changes to the host", "rollback": "such rollbacks"}
    verdict = {
        "auto": "need no approval",
        "approve": "are tried first, and need your approval to stay",
        "ask-first": "need your approval before they are tried",
        "never": "are forbidden",
    }[level]
    return f"{subjects.get(key, f'{key} changes')} {verdict} (policy.{key})"


def gate_for_area(area: Area, level: Level) -> Gate:
    return Gate(level=level, reasons=(policy_says(area, level),))


def gate_for_part(facts: PartFacts, policy: Mapping[Area, Level]) -> Gate:
    level = policy[facts.area]
    gates = [gate_for_area(facts.area, level)]
    gates += [facts.gate] if facts.gate else []
    asks = [f"it brings in {novelty}, which no healthy generation had" for novelty in facts.novelties]
    if facts.protected:
        asks.append(f"it touches the protected {facts.protected}")
    if facts.irreversible and level == "approve":
        asks.append("it cannot be undone, so it cannot be trialled first")
    if asks:
        gates.append(Gate(level="ask-first", reasons=tuple(asks)))
    return strictest(gates)


def gate_for_history(recent_commits: int, repeat_limit: int, undone: bool, lasting_cure: str = "") -> Gate:
    if undone:
        return Gate(level="ask-first", reasons=("a person undid this same fix",))
    if recent_commits + 1 >= repeat_limit:
        reason = f"this same fix was already needed {recent_commits} times lately: something keeps undoing it"
        return Gate(level="ask-first", reasons=(f"{reason}. {lasting_cure}" if lasting_cure else reason,))
    return Gate(level="auto")


def permits(level: Level, commit: bool, approved: bool) -> bool:
    if level == "never":
        return False
    return approved or level == "auto" or (level == "approve" and not commit)
