"""Where the seconds of an incident went, from its events."""

from collections import Counter
from datetime import datetime
from typing import Any

from bench.driver import Incident

Event = dict[str, Any]
OWN = ("dispatch", "investigation", "trials and commit")
SERVICE = ("reloads and checks", "soak", "approval")
_TIMED = ("brief", "applied", "checked", "reverted", "control", "shadow")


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
    last, previous = moment(incident["opened_at"]), "opened"
    end = moment(incident["closed_at"] or incident["events"][-1]["at"])
    for event in incident["events"]:
        at, kind = min(moment(event["at"]), end), event["kind"]
        service = event["data"].get("seconds", 0) if kind in _TIMED else 0
        if kind == "notice":  # it is delivered beside the work, and may fall in the middle of a reload or the soak
            continue
        if kind in ("kept", "rolled_back") and previous == "committed":
            soak = min(at - last, events(incident, "committed")[-1]["data"]["soak"])
            spent.update({"soak": soak, "trials and commit": at - last - soak})
        elif kind == "approved":
            spent.update({"approval": at - last})
        else:
            own = "dispatch" if kind == "brief" else "investigation" if _investigating(kind) else "trials and commit"
            spent.update({"reloads and checks": service, own: at - last - service})
        last, previous = at, kind
    return {name: round(spent[name], 3) for name in OWN + SERVICE}


def own(spent: dict[str, float]) -> float:
    return sum(spent[name] for name in OWN)


def _investigating(kind: str) -> bool:
    return kind in ("diagnosis", "auction", "contract", "hypothesis", "agreed", "judge")
