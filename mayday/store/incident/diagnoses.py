"""An incident's diagnosis, and the harm that Mayday has done in it."""

from collections.abc import Iterable

from mayday.rules import events
from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.fixes.harm import Harm
from mayday.store.connection import Store
from mayday.store.incident.incidents import append, locked
from mayday.store.tables import Event, Incident


def of(incident: Incident | None) -> Diagnosis | None:
    return Diagnosis.model_validate(incident.diagnosis) if incident and incident.diagnosis else None


def revise(store: Store, incident_id: str, key: str, diagnosis: Diagnosis) -> Diagnosis | None:
    """Stores the diagnosis, and returns the one before it. Only a new cause is an event; new counts are not."""
    with store.write() as session:
        incident = locked(session, incident_id)
        before = of(incident)
        if incident.open_for:
            incident.diagnosis = diagnosis.model_dump(mode="json")
            if before is None or before.cause != diagnosis.cause:
                text = f"diagnosis ({diagnosis.layer}): {diagnosis.summary}"
                append(session, incident, key, events.DiagnosisMade(diagnosis=diagnosis).note("dispatcher", text))
        return before


def harm_of(recorded: Iterable[Event]) -> Harm:
    """It is counted from the record of what ran, so a trial on a copy adds nothing."""
    harm = Harm()
    for event in recorded:
        data = event.data
        if event.kind in ("applied", "checked", "reverted", "verdict") and not data.get("shadow"):
            harm = Harm(
                restarts=harm.restarts
                + (0 if event.kind == "verdict" else data.get("reloads", 0) + data.get("actions", 0)),
                seconds=round(harm.seconds + data.get("harm_seconds", 0), 1),
                worse_trials=harm.worse_trials + data.get("harmful", False),
                irreversible=(*harm.irreversible, *data.get("irreversible_actions", ())),
            )
    return harm
