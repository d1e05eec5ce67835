"""Breaking a patient as an outage would: in its real state, and with no word of it anywhere but the ledger."""

import random
import time
from collections.abc import Callable, Sequence

from patient import ledger
from patient.faults.catalogue import FAULTS, Fault
from patient.faults.changes import Damage, Delete, Edit, Expose, MoveDatabase, Setting
from patient.faults.harmless import ROW, make_edits
from patient.instance import Patient, PatientError

__all__ = ["FAULTS", "Fault", "InPlace", "inject", "remedy"]
LATENT_SECONDS = 3


class InPlace(PatientError):
    pass


def _variant(name: str, seed: int) -> Sequence[Damage]:
    if name not in FAULTS:
        raise PatientError(f"there is no fault {name!r}; there are {', '.join(FAULTS)}")
    return FAULTS[name].variants[seed % len(FAULTS[name].variants)]


def _places(variant: Sequence[Damage]) -> list[str]:
    rows = [ROW for damage in variant if isinstance(damage, Setting)]
    return rows + [damage.path for damage in variant if isinstance(damage, Edit)]


def inject(
    patient: Patient, name: str, seed: int = 0, pause: Callable[[], object] = lambda: time.sleep(LATENT_SECONDS)
) -> ledger.Entry:
    """The seed picks the variant and the harmless edits. A latent fault calls `pause` before it shows."""
    variant, fault = _variant(name, seed), FAULTS[name]
    with patient.lock("change", patience=60):
        if not all(damage.possible(patient) for damage in variant):
            raise InPlace(f"{name} is already in place, or what it would break has changed; nothing was done")
        before = ledger.snapshot(patient)
        # A harmless edit to a file that is then deleted could not survive.
        doomed = [damage.path for damage in variant if isinstance(damage, Delete)]
        meant = make_edits(patient, random.Random(f"{name} {seed}"), fault.harmless, _places(variant), doomed)
        for damage in variant:
            damage.do(patient)
        broken = ledger.snapshot(patient)
    if fault.latent:
        pause()  # with the lock free, so that any responder can see the service healthy as it now is
    with patient.lock("change", patience=60):
        entry = ledger.Entry(name, seed, time.time(), [list(edit) for edit in meant], before, broken)
        ledger.append(patient, entry)
        if any(isinstance(damage, Edit | Delete | Expose | MoveDatabase) for damage in variant):
            patient.ctl("restart")
        if fault.traffic:
            patient.use(fault.traffic)
        return entry


def remedy(patient: Patient, name: str, seed: int = 0) -> None:
    """What an operator who knew the cause would do, on the provider's side too."""
    with patient.lock("change", patience=60):
        for damage in _variant(name, seed):
            damage.mend(patient)
        patient.ctl("restart")
