import time

from mayday.rules.events import ApprovalRequested, Note
from mayday.rules.health import CheckResult, Health
from mayday.store.incident import approvals, incidents


def health(healthy=True, at=None, detail=""):
    check = CheckResult(name="home", symptom="ok" if healthy else "down", seconds=0.25, detail=detail)
    return Health(checks=(check,), at=at or time.time())


def note(text="something", status=None, **data):
    return Note(kind="noted", actor="test", text=text, status=status, data=data)


def opened(store, service="shop"):
    return incidents.open_one(store, service, health(False), "it is down")


def closed(store, service="shop", status="resolved"):
    incidents.record(store, incident := opened(store, service), "end", note(status=status))
    return incident


def ask_approval(store, incident, approval, fix, diff, detail, text):
    """Opens an approval that has only the details given, as one that an earlier release stored may."""
    asked = ApprovalRequested.model_construct(approval=approval, diff=diff, **detail)
    approvals.request(store, incident, fix, asked, text)
