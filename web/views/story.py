"""An incident's events, sorted into what its page shows. Any beginning of the record makes a story too."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mayday.rules.fixes.harm import Harm
from mayday.rules.status import ANSWERABLE, CLOSED
from mayday.store.incident.diagnoses import harm_of
from mayday.store.tables import Call, Event

_STATUS_AFTER = {
    **{status: status for status in CLOSED | ANSWERABLE},
    **dict.fromkeys(
        ["brief", "approved", "rejected", "withdrawn", "rolled_back", "restarted", "reinvestigating"], "investigating"
    ),
    "approval_requested": "awaiting_approval",
    "committed": "verifying",
}
_TRIAL_STEPS = {"applied", "checked", "reverted", "control", "verdict"}
_COMMIT_STEPS = {"committed", "kept", "rolled_back"}
_SPOKEN = {"attack", "held", "judge", "objection", "rebuttal", "review", "retrospective", "argument"}
_ASIDES = {"notice", "reminder", "argument", "alert", "drill", "trust"}  # they say nothing of what Mayday is doing
_ASIDES |= {"drift", "culprit", "pushed", "pull_request", "undelivered", "requested", "taken_over", "trouble"}


@dataclass
class Station:
    """One investigator."""

    name: str
    bid: dict[str, Any] = field(default_factory=dict)
    hypotheses: list[Event] = field(default_factory=list)  # of the last round in which it spoke
    calls: list[Call] = field(default_factory=list)
    amendments: list[Event] = field(default_factory=list)
    trouble: Event | None = None
    settled: Event | None = None  # how its trust moved

    @property
    def ideas(self) -> list[Event]:
        """What it stands by first: its revision, or else its boldest."""
        return sorted(self.hypotheses, key=lambda it: (not it.data.get("revised"), -it.data.get("confidence", 0)))

    @property
    def stake(self) -> float:
        return float(self.ideas[0].data.get("confidence", 0)) if self.hypotheses else 0


@dataclass
class TrialStory:
    """A trial or a commit: its steps, by the kind of their event."""

    first: Event
    steps: dict[str, Event] = field(default_factory=dict)

    @property
    def number(self) -> int | None:
        return self.first.data.get("trial")

    @property
    def outcome(self) -> str:
        for step, outcome in (("rolled_back", "rolled_back"), ("kept", "kept"), ("committed", "soaking")):
            if step in self.steps:
                return outcome
        return str(self.steps["verdict"].data.get("verdict")) if "verdict" in self.steps else "running"

    @property
    def harm(self) -> Harm:
        return harm_of(self.steps.values()) if not self.first.data.get("shadow") else Harm()

    @property
    def looks(self) -> dict[str, dict[str, Any]]:
        """Each check's result by its name, under the heading of each time that the checks ran."""
        looks = {"Before": self.first.data.get("before")}
        for step, heading in (("checked", "With fix"), ("control", "Without"), ("rolled_back", "In soak")):
            looks[heading] = self.steps[step].data.get("health") if step in self.steps else None
        return {heading: {c["name"]: c for c in health["checks"]} for heading, health in looks.items() if health}

    @property
    def alike(self) -> list[list[str]]:
        """The checks' names, in groups whose results were the same every time."""
        looks = self.looks.values()
        groups: dict[tuple[Any, ...], list[str]] = {}
        for name in dict.fromkeys(name for look in looks for name in look):
            results = (look.get(name, {}) for look in looks)
            groups.setdefault(tuple((r.get("symptom"), r.get("status")) for r in results), []).append(name)
        return list(groups.values())


class Story:
    def __init__(self, events: list[Event], calls: list[Call]) -> None:
        self.events, self.calls = events, {call.id: call for call in calls}
        self.status = "investigating"
        self.latest: dict[str, Event] = {}  # by kind
        self.stations: dict[str, Station] = {}
        self.trials: list[TrialStory] = []
        self.spoken: list[Event] = []
        self.ruled_out: dict[str, list[str]] = {}  # fixes, by why
        self.suggestions: list[Event] = []
        self.checked: Event | None = None  # the last one that holds the results of the live service's checks
        self.doing: Event | None = None  # the last one that is no aside
        self.spent: Counter[str] = Counter()
        self._life = 1
        for event in events:
            self._add(event)
        for call in calls:
            self._charge(call)

    @property
    def closed(self) -> bool:
        return self.status in CLOSED

    @property
    def approval(self) -> Event | None:
        return self.latest.get("approval_requested") if self.status == "awaiting_approval" else None

    @property
    def decisions(self) -> list[Event]:
        return [event for event in self.events if event.kind in ("approved", "rejected", "withdrawn")]

    @property
    def has_unused_approval(self) -> bool:
        return all(self.is_after("approved", kind) for kind in ("applied", "withdrawn", "brief", "taken_over"))

    @property
    def answerable(self) -> bool:
        return self.status in ANSWERABLE and not self.is_after("answered", self.status)

    @property
    def undone(self) -> bool:
        return any(event.kind == "undone" and not event.data.get("stuck") for event in self.events)

    @property
    def failing(self) -> list[dict[str, Any]]:
        """The checks that failed when it opened."""
        checks = self.events[0].data.get("health", {}).get("checks", []) if self.events else []
        return [check for check in checks if check["symptom"] != "ok" and not check.get("advisory")]

    @property
    def error(self) -> str:
        """The last line of the first error that the Dispatcher found: the one that names the cause."""
        errors = next((event.data.get("errors") for event in self.events if event.kind == "brief"), None)
        return str(errors[0]).strip().rpartition("\n")[2] if errors else ""

    @property
    def troubles(self) -> list[Event]:
        """What went wrong around the incident: a model that failed, and a last notice that reached nobody."""
        found = [event for kind in ("failover", "model_failed") if (event := self.latest.get(kind))]
        notice = self.latest.get("notice")
        return [*found, notice] if notice and not notice.data.get("delivered") else found

    @property
    def running(self) -> TrialStory | None:
        """The trial that is under way. One that was cut short has no verdict either, but the story has moved on."""
        last = self.trials[-1] if self.trials and self.trials[-1].outcome == "running" else None
        moved_on = last and any(event.kind in _STATUS_AFTER for event in self.events[last.first.number :])
        return None if moved_on else last

    @property
    def phase(self) -> str:
        if self.status != "investigating":
            return "Closed" if self.closed else "Verify" if self.status == "verifying" else "Decide"
        if running := self.running:
            return "Trial" if running.number else "Verify"
        return "Trial" if self.doing and self.doing.kind in ("verdict", "approved", "parliament") else "Investigate"

    def asked(self, approval: str) -> Event | None:
        requests = (event for event in self.events if event.kind == "approval_requested")
        return next((event for event in requests if event.data["approval"] == approval), None)

    def is_after(self, kind: str, other: str) -> bool:
        this, that = self.latest.get(kind), self.latest.get(other)
        return this is not None and (that is None or this.number > that.number)

    def trial(self, number: int | None) -> TrialStory | None:
        return next((trial for trial in reversed(self.trials) if trial.number == number), None)

    def _station(self, name: str) -> Station:
        return self.stations.setdefault(name, Station(name))

    def _add(self, event: Event) -> None:
        kind, data = event.kind, event.data
        self.latest[kind] = event
        if not self.closed:
            self.status = _STATUS_AFTER.get(kind, self.status)
        if kind == "taken_over" and self.status == "awaiting_approval":
            self.status = "investigating"
        if kind not in _ASIDES:
            self.doing = event
        on_a_copy = kind in ("checked", "control") and self.trials and self.trials[-1].first.data.get("shadow")
        if data.get("health") and not on_a_copy:
            self.checked = event
        if kind in _SPOKEN or data.get("revised"):
            self.spoken.append(event)
        if kind in ("rejected", "rolled_back", "unfit") or (kind == "verdict" and data.get("verdict") == "refuted"):
            self._rule_out(event)
        if kind in _TRIAL_STEPS | _COMMIT_STEPS:
            self._add_step(event)
        elif kind == "auction":
            for bid in data.get("bids", []):
                self._station(bid["investigator"]).bid = bid
        elif kind == "hypothesis":
            station = self._station(event.actor)
            same_round = [held for held in station.hypotheses if held.data.get("round") == data.get("round")]
            station.hypotheses, station.trouble = [*same_round, event], None
        elif kind == "trust":
            self._station(data["investigator"]).settled = event
        elif kind == "amendment":
            self._station(data["investigator"]).amendments.append(event)
        elif kind == "investigator_failed" and event.actor in self.stations:
            self.stations[event.actor].trouble = event
        elif kind == "suggestion":
            self.suggestions.append(event)
        elif kind == "reinvestigating":
            self._life, self.spent = self._life + 1, Counter()

    def _rule_out(self, event: Event) -> None:
        about = self.asked(event.data["approval"]) if event.kind == "rejected" else event
        about = self.latest.get("committed") if event.kind == "rolled_back" else about
        why = event.data["reason"] if event.kind == "verdict" else event.text
        fixes, fix = self.ruled_out.setdefault(why, []), about and about.data.get("fix")
        if fix and fix not in fixes:
            fixes.append(fix)

    def _add_step(self, event: Event) -> None:
        number = event.data.get("trial")
        trial = self.trials[-1] if self.trials else None
        belongs = trial is not None and (event.kind in _COMMIT_STEPS or trial.number == number)
        if trial is None or not belongs or event.kind == "applied" or event.kind in trial.steps:
            self.trials.append(trial := TrialStory(event))
            self.spent["trials"] += number is not None
        trial.steps[event.kind] = event
        if event.kind in ("applied", "reverted"):
            self.spent["reloads"] += event.data.get("reloads", 0)

    def _charge(self, call: Call) -> None:
        if call.investigator in self.stations:
            self.stations[call.investigator].calls.append(call)
        if call.life == self._life and call.outcome != "refused":
            self.spent["tool_calls" if call.kind == "tool" else "model_requests"] += 1
            self.spent["tokens"] += call.tokens
