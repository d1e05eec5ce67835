"""Stores approvals. The row holds the decision; a signal only tells the workflow to read the row."""

from pydantic_core import to_jsonable_python
from sqlmodel import col, or_, select, update

from mayday.rules import events
from mayday.store.connection import Store, storable
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import Approval, Incident, now


def request(store: Store, incident_id: str, fix_id: str, asked: events.ApprovalRequested, text: str) -> None:
    """Opens this approval, and withdraws any earlier one. Asking twice opens it once."""
    approval_id, diff = asked.approval, asked.diff
    detail = to_jsonable_python({name: value for name, value in asked if name not in ("approval", "diff")})
    with store.write() as session:
        incident = locked(session, incident_id)
        if session.get(Approval, approval_id) or not incident.open_for or incident.taken_by:
            return
        earlier = (col(Approval.incident_id) == incident_id, col(Approval.state) == "open")
        session.exec(update(Approval).where(*earlier).values(state="withdrawn", decided_at=now(), heard=True))
        session.add(Approval(id=approval_id, incident_id=incident_id, fix_id=fix_id, diff=diff, detail=detail))
        append(session, incident, f"approval/{approval_id}", asked.note("verifier", text, "awaiting_approval"))


def decide(store: Store, incident_id: str, approval_id: str, approve: bool, by: str, reason: str = "") -> bool:
    """Records a decision.

    Returns False if this approval is not the open one. If two people decide at once, one wins.
    """
    state, reason = "approved" if approve else "rejected", reason.replace("\0", "")
    with store.write() as session:
        incident = locked(session, incident_id)
        approval = None if "\0" in approval_id else session.get(Approval, approval_id)
        if not approval or approval.incident_id != incident_id or approval.state != "open":
            return False
        approval.state, approval.decided_by, approval.decided_at, approval.reason = state, by, now(), reason
        text = f"{by} {state} the fix" + (f": {reason}" if reason else "")
        decision = (events.Approved if approve else events.Rejected)(approval=approval_id, reason=reason)
        return append(session, incident, f"decision/{approval_id}", decision.note(by, text, "investigating"))


def hear(store: Store, approval_id: str) -> Approval | None:
    with store.write() as session:
        approval = session.get(Approval, approval_id, with_for_update=True)
        if approval and approval.state != "open":
            approval.heard = True
        return approval


def use(store: Store, approval_id: str, incident_id: str, fix_id: str, user: str) -> bool:
    """Claims the approval for `user`, which names one commit and its retries.

    Returns False unless it was given for this exact fix and no other `user` has claimed it.
    """
    with store.write() as session:
        approval = session.get(Approval, approval_id, with_for_update=True)
        if not approval or (approval.state, approval.incident_id, approval.fix_id) != ("approved", incident_id, fix_id):
            return False
        approval.used_by = approval.used_by or user
        return approval.used_by == user


def waiting(store: Store, incident_ids: list[str]) -> dict[str, Approval]:
    with store.read() as session:
        query = select(Approval).where(col(Approval.incident_id).in_(incident_ids), Approval.state == "open")
        return {approval.incident_id: approval for approval in session.exec(query)}


def unheard(store: Store, incident_id: str) -> Approval | None:
    """Returns a decided approval whose signal may have been lost, if there is one."""
    with store.read() as session:
        decided = (Approval.incident_id == incident_id, Approval.state != "open", ~col(Approval.heard))
        return session.exec(select(Approval).where(*decided)).first()


def last_rejection(store: Store, service: str, fix_id: str, diff: str) -> Approval | None:
    """The latest decision on this same fix in any of the service's incidents, if that was to reject it."""
    query = select(Approval).join(Incident).where(Incident.service == service, col(Approval.decided_by).is_not(None))
    query = query.where(or_(Approval.fix_id == fix_id, Approval.diff == storable(diff)))
    with store.read() as session:
        last = session.exec(query.order_by(col(Approval.decided_at).desc()).limit(1)).first()
        return last if last and last.state == "rejected" else None
