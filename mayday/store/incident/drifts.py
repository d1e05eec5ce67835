"""An incident's drift. The service's row holds a copy of those that are open, so that showing them costs no query."""

from collections.abc import Mapping
from typing import Any

from sqlmodel import Session, col, select

from mayday.rules import events
from mayday.rules.delivery.drift import ENDINGS, DeliveryStep, Drift, DriftState
from mayday.rules.events import Note
from mayday.store.connection import Store
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import Incident, Service


def of(incident: Incident | None) -> Drift | None:
    return Drift.model_validate(incident.drift) if incident and incident.drift else None


def open_on(service: Service) -> list[Drift]:
    return [Drift.model_validate(stored) for stored in service.drift or ()]


def drifting(store: Store, task_queue: str) -> list[Service]:
    query = select(Service).where(Service.task_queue == task_queue, ~col(Service.retired))
    with store.read() as session:
        return list(session.exec(query.where(col(Service.drift).is_not(None))))


def _copy(session: Session, service: str, incident_id: str, stored: dict[str, Any] | None) -> None:
    row = session.get_one(Service, service, with_for_update=True)
    others = [each for each in row.drift or () if each["incident"] != incident_id]
    row.drift = sorted([*others, *([stored] if stored else [])], key=lambda each: each["since"]) or None


def _save(session: Session, incident: Incident, drift: Drift) -> None:
    incident.drift = drift.model_dump(mode="json")
    _copy(session, incident.service, incident.id, incident.drift if drift.is_open else None)


def begin(store: Store, drift: Drift) -> bool:
    """A deploy that comes again keeps the branch and the request of the first time, and gets no second one."""
    with store.write() as session:
        incident = locked(session, drift.incident)
        if incident.drift:
            return False
        earlier = of(session.get(Incident, drift.repeats)) if drift.repeats else None
        if earlier and earlier.branch:
            carried = {"culprit": earlier.culprit, "branch": earlier.branch, "request": earlier.request}
            drift = drift.model_copy(update=carried | {"step": "done" if earlier.request else "request"})
        _save(session, incident, drift)
        return append(session, incident, "drift", events.Drifted(state=drift.state).note("courier", drift.text))


def advance(
    store: Store, incident_id: str, step: DeliveryStep, changes: Mapping[str, Any], key: str, note: Note | None
) -> bool:
    """Records a step's outcome, unless another attempt has finished that step. Returns whether the note is new."""
    with store.write() as session:
        incident = locked(session, incident_id)
        drift = of(incident)
        if drift is None or drift.step != step:
            return False
        _save(session, incident, drift.model_copy(update=changes))
        return note is not None and append(session, incident, f"drift/{step}/{key}", note)


def move(store: Store, service: str, incident_id: str, state: DriftState) -> str | None:
    """Returns what was recorded, or None if the drift is in that state already or has ended."""
    with store.write() as session:
        incident = session.get(Incident, incident_id, with_for_update=True)
        if incident is None:  # it has been pruned, and only the service's copy is left
            _copy(session, service, incident_id, None)
            return None
        drift = of(incident)
        if drift is None or not drift.is_open or drift.state == state:
            return None
        _save(session, incident, drift := drift.model_copy(update={"state": state}))
        text = ENDINGS.get(state, drift.text)
        append(session, incident, f"drift/{incident.events}", events.Drifted(state=state).note("courier", text))
        return text
