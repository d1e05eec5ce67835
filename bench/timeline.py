"""Where the seconds of an incident went, from its events."""

from collections import Counter
from datetime import datetime
from typing import Any

from bench.driver import Incident

Event = dict[str, Any]
OWN = ("dispatch", "investigation", "trials and commit")
SERVICE = ("reloads and checks", "soak", "approval")
_TIMED = ("brief", "applied", "checked", "reverted", "control", "shadow")
# The step that each kind of event ends. Any other kind ends a piece of "trials and commit".
_STEPS = {"brief": "dispatch", "approved": "approval"} | dict.fromkeys(
    ("diagnosis", "auction", "contract", "hypothesis", "agreed", "judge"), "investigation"
)


def moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def events(incident: Incident, *kinds: str) -> list[Event]:
    return [event for event in incident["events"] if event["kind"] in kinds]


def trials(incident: Incident) -> int:
    """On the service or on a copy. A reload alone, or an action, counts as one."""
    return len({event["data"]["trial"] for event in events(incident, "applied", "verdict")} - {None})


def reloads(incident: Incident) -> int:
    """Of the live service, with the runs of actions."""
    live = [event["data"] for event in events(incident, "applied", "reverted") if not event["data"].get("shadow")]
    return sum(data.get("reloads", 0) + data.get("actions", 0) for data in live)


def seconds(incident: Incident) -> dict[str, float]:
    """From its opening to its closing, or its latest event. What none books to the service or a person is Mayday's."""
    spent: Counter[str] = Counter()
    last = soaks_until = moment(incident["opened_at"])
    end, committed = moment(incident["closed_at"] or incident["events"][-1]["at"]), False
    for event in incident["events"]:
        at, kind = min(moment(event["at"]), end), event["kind"]
        if kind == "notice":  # it is delivered beside the work, and may fall in the middle of a reload
            continue
        soak = max(0.0, min(at, soaks_until) - last)  # other events may fall within the soak
        service = event["data"].get("seconds", 0) if kind in _TIMED else 0
        step = "trials and commit" if committed and kind == "diagnosis" else _STEPS.get(kind, "trials and commit")
        spent.update({"soak": soak, "reloads and checks": service, step: at - last - service - soak})
        if kind in ("committed", "kept", "rolled_back"):
            committed = kind != "rolled_back"
            soaks_until = at + (event["data"]["soak"] if kind == "committed" else 0)
        last = at
    return {name: round(spent[name], 3) for name in OWN + SERVICE}


def own(spent: dict[str, float]) -> float:
    return sum(spent[name] for name in OWN)
