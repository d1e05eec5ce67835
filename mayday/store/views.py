"""The JSON forms of services and incidents, as the API, notices and the command line give them."""

from datetime import datetime
from typing import Any

from mayday.rules.delivery.drift import Drift
from mayday.rules.health import Health
from mayday.store.connection import Store
from mayday.store.incident import approvals, drifts, incidents
from mayday.store.incident.diagnoses import harm_of
from mayday.store.tables import Approval, Incident, Service


def iso(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None


def drift_view(drift: Drift) -> dict[str, Any]:
    return {
        "incident": drift.incident,
        "state": drift.state,
        "open": drift.is_open,
        "text": drift.text,
        "repeats": drift.repeats,
        "commit": (drift.culprit and drift.culprit.commit) or None,
        "basis": drift.culprit and drift.culprit.basis,
        "branch": drift.branch and drift.branch.name,
        "pull_request": drift.request,
    }


def service_view(service: Service) -> dict[str, Any]:
    return {
        "name": service.name,
        "state": "unknown" if service.late else service.state,
        "last_healthy_snapshot": iso(service.last_healthy_snapshot),
        "patrolled_at": iso(service.patrolled_at),
        "paused": service.paused,
        "checks": service.health.get("checks", []),
        "problem": service.problem,
        "warnings": service.standing_warnings,
        "places": service.places or {},
        "drift": [drift_view(drift) for drift in drifts.open_on(service)],
    }


def unattended(store: Store, service: Service) -> dict[str, Any] | None:
    """Why a failing service has no open incident. None if it has one, or is not known to fail."""
    if service.late or service.state != "failing":
        return None
    last = next(iter(incidents.page(store, 1, service=service.name)), None)
    if last and last.open_for:
        return None
    if service.paused:
        text = f"{service.paused_by} paused {service.name}, so no incident opens until it is resumed."
        return {"reason": "paused", "text": text, "incident": None}
    if last and Health.model_validate(service.health).signature in service.dismissed:
        text = f"This failure was dismissed, so it opens no incident until {service.name} has been healthy."
        return {"reason": "dismissed", "text": text, "incident": last.id}
    return {"reason": "opening", "text": "An incident opens when the next patrol confirms it.", "incident": None}


def _incident_view(incident: Incident, approval: Approval | None) -> dict[str, Any]:
    waits = incident.status == "awaiting_approval"
    return {
        "id": incident.id,
        "service": incident.service,
        "status": incident.status,
        "opened_at": iso(incident.opened_at),
        "closed_at": iso(incident.closed_at),
        "approval": {**approval.detail, "id": approval.id, "diff": approval.diff} if approval and waits else None,
        "diagnosis": incident.diagnosis,
        "drift": drift_view(drift) if (drift := drifts.of(incident)) else None,
        "summary": incident.summary,
        "category": incident.category,
        "reason": incident.reason,
        "taken_by": incident.taken_by,
        "closing_at": iso(incident.closing_at),
        "undone_at": iso(incident.undone_at),
        "trouble": incident.trouble,
    }


def incident_views(store: Store, rows: list[Incident]) -> list[dict[str, Any]]:
    waiting = approvals.waiting(store, [row.id for row in rows if row.open_for])
    return [_incident_view(row, waiting.get(row.id)) for row in rows]


def incident_with_events(store: Store, incident: Incident) -> dict[str, Any]:
    """The fields and the events are of one moment, though the incident moves on while they are read."""
    incident = incidents.get(store, incident.id) or incident
    (view,) = incident_views(store, [incident])
    recorded = [event for event in incidents.events(store, incident.id) if event.number <= incident.events]
    shown = {"number", "kind", "actor", "text", "data"}
    events = [event.model_dump(include=shown) | {"at": iso(event.at)} for event in recorded]
    return view | {"harm": harm_of(recorded).model_dump(mode="json"), "events": events}
