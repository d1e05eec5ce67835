"""One fault and one responder, graded from the ledger and from how the patient behaves."""

import contextlib
import random
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from bench.outage import Outage
from bench.part import Figures, progress
from bench.responders import INTERVAL, Maker, Responder
from patient.faults import FAULTS, inject
from patient.grading import grade
from patient.install import install
from patient.instance import Patient

REST_SECONDS = 1.0
RELAPSE_SECONDS = 6.0  # under traffic, a service that was only restarted fails again


@contextlib.contextmanager
def fresh_patient(within: Path) -> Iterator[Patient]:
    patient = install(Path(tempfile.mkdtemp(dir=within)))
    patient.start()
    try:
        yield patient
    finally:
        patient.stop()
        shutil.rmtree(patient.folder)


def episode(within: Path, name: str, make: Maker, fault: str, seed: int) -> Figures:
    with fresh_patient(within) as patient, contextlib.closing(make(patient)) as responder:
        if not FAULTS[fault].cold:
            responder.start()
        return strike(responder, name, fault, seed)


def strike(responder: Responder, name: str, fault: str, seed: int) -> Figures:
    """The responder is running already, unless the fault must come before its first patrol."""
    patient = responder.patient
    if FAULTS[fault].cold:
        inject(patient, fault, seed)
        began = time.time()
        responder.start()
    else:
        responder.await_patrols()
        time.sleep(random.Random(f"{fault} {seed}").uniform(0, INTERVAL))  # anywhere between two patrols
        began = inject(patient, fault, seed, responder.await_patrols).at
    with contextlib.closing(Outage(patient)) as outage:
        effort = responder.respond(outage, RELAPSE_SECONDS if FAULTS[fault].traffic else REST_SECONDS)
    result = grade(patient, timeout=4)
    outcome = f"{'healed' if result.healed else 'not healed'}{', HARMED' if result.harmed else ''}"
    progress(f"{name}: {fault} (seed {seed}): {outcome}")

    def since(moment: float | None) -> float | None:
        return round(moment - began, 2) if moment and result.healed else None

    return {
        "responder": name,
        "fault": fault,
        "kind": FAULTS[fault].kind,
        "seed": seed,
        "healed": result.healed,
        "harmed": result.harmed,
        "lost": bool(result.lost_edits),
        "damaged": result.damaged,
        "harm": [*result.lost_edits, *result.other_changes, *(result.complaints if result.falsely_green else [])],
        "healthy": since(outage.healthy_since),
        "noticed": since(effort.opened_at),
        **asdict(effort),
    }
