"""Alerts, from their arrival until an incident takes them."""

from collections.abc import Sequence
from datetime import timedelta

from sqlmodel import Session, col, delete, select

from mayday.rules.alerts import Report
from mayday.store.connection import Store
from mayday.store.incident import incidents
from mayday.store.tables import Alert, Incident, Service, now

KEPT_FOR = timedelta(days=7)  # counted from the alert's last repeat
MOST_KEPT = 2000  # for one service


def receive(store: Store, service: str, reports: Sequence[Report]) -> bool:
    """Stores the alerts. Returns True if a patrol is due: an alert is new, and none was waiting already."""
    with store.write() as session:
        session.get_one(Service, service, with_for_update=True)  # so that two repeats at once make one row
        waiting = (col(Alert.service) == service, col(Alert.firing), col(Alert.incident_id).is_(None))
        was_waiting = session.exec(select(Alert.key).where(*waiting).limit(1)).first()
        keys = [report.key for report in reports]
        rows = {row.key: row for row in session.exec(select(Alert).where(col(Alert.key).in_(keys)))}
        for report in reports:
            if report.key not in rows:
                session.add(rows.setdefault(report.key, Alert(key=report.key, service=service, text=report.text)))
            row = rows[report.key]
            if report.firing and not row.firing and not report.dated:
                row.incident_id = None
            row.firing, row.text, row.received_at = report.firing, report.text, now()
        _prune(session, service)
        is_waiting = session.exec(select(Alert.key).where(*waiting).limit(1)).first()
        incident = session.exec(select(Incident.id).where(Incident.open_for == service)).first()
    # The open incident takes the alerts at once. Otherwise an alert that comes during a soak would open a second
    # incident for the same outage.
    if incident and is_waiting:
        incidents.claim_alerts(store, incident)
    return bool(is_waiting and not was_waiting)


def _prune(session: Session, service: str) -> None:
    ours = col(Alert.service) == service
    newest = select(Alert.key).where(ours).order_by(col(Alert.received_at).desc()).limit(MOST_KEPT)
    unwanted = (col(Alert.received_at) < now() - KEPT_FOR) | col(Alert.key).not_in(newest)
    session.exec(delete(Alert).where(ours, unwanted).execution_options(synchronize_session=False))
