"""An open incident whose checks have passed again: when it will close, and what it has failed of so far."""

from datetime import timedelta

from sqlmodel import col, func, select

from mayday.rules import events
from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.health import Health
from mayday.store.connection import Store
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import Event, Incident, Service, now

_SEEN_FAILING = ("opened", "brief", "approval_requested", "inconclusive", "failing_again")


def count_down(store: Store, incident_id: str, key: str, seconds: float) -> None:
    """The same key only moves the time, for a watch that has had to begin again."""
    with store.write() as session:
        incident = locked(session, incident_id)
        if incident.open_for:
            incident.closing_at = now() + timedelta(seconds=seconds)
            text = f"checks pass again; closing in {seconds:g} s if they go on passing"
            append(session, incident, key, events.PassingAgain(seconds=seconds).note("verifier", text))


def fails_again(store: Store, incident_id: str, key: str, health: Health) -> None:
    with store.write() as session:
        incident = locked(session, incident_id)
        if incident.open_for:
            incident.closing_at = None
            note = events.FailingAgain(health=health).note("verifier", f"it fails again: {health.summary}")
            append(session, incident, key, note)


def has_passed(store: Store, incident_id: str) -> bool:
    """Whether the checks have passed, with no fix in place, since the incident last saw them fail."""
    last_failing = select(func.max(Event.at)).where(
        Event.incident_id == incident_id, col(Event.kind).in_(_SEEN_FAILING)
    )
    with store.read() as session:
        incident = session.get_one(Incident, incident_id)
        healthy = session.get_one(Service, incident.service).last_healthy_snapshot
        return incident.closing_at is not None or (healthy is not None and healthy > session.exec(last_failing).one())


def failures(store: Store, incident_id: str) -> tuple[list[Diagnosis], set[str]]:
    """Every diagnosis that the incident has had, and every symptom."""
    kinds = ("diagnosis", *_SEEN_FAILING)
    with store.read() as session:
        query = select(Event.data).where(Event.incident_id == incident_id, col(Event.kind).in_(kinds))
        found = [*session.exec(query), {"diagnosis": session.get_one(Incident, incident_id).diagnosis}]
    diagnoses = [Diagnosis.model_validate(data["diagnosis"]) for data in found if data.get("diagnosis")]
    healths = [Health.model_validate(data["health"]) for data in found if data.get("health")]
    return diagnoses, {symptom for health in healths for symptom in health.symptoms}
