"""The same fault five times, under one Mayday that keeps its case files."""

import contextlib

from bench.episode import fresh_patient, strike
from bench.part import Figures, Part, Plan, table
from bench.parts.healing import is_clean
from bench.responders import WithMayday
from patient.faults import FAULTS
from patient.install import reset

REPEATED = ("two-at-once", "big-deploy", "bad-api-key", "stale-job")
REPEATS = 5


def measure(plan: Plan) -> Figures:
    return {fault: _repeated(plan, fault) for fault in REPEATED[: plan.size(len(REPEATED), 1)]}


def _repeated(plan: Plan, fault: str) -> list[Figures]:
    runs = []
    with fresh_patient(plan.folder) as patient, contextlib.closing(WithMayday(patient)) as responder:
        responder.start()
        mayday = responder.mayday
        for repeat in range(plan.size(REPEATS, 2)):
            seed = repeat * len(FAULTS[fault].variants)  # the same variant, among other harmless edits
            run = strike(responder, f"time {repeat + 1}", fault, seed)
            moves = (
                event["data"] for event in mayday.whole(mayday.incidents()[-1])["events"] if event["kind"] == "trust"
            )
            runs.append(run | {"trust": {move["investigator"]: round(move["after"], 2) for move in moves}})
            mayday.http.post("/api/services/crm/pause").raise_for_status()
            reset(patient)
            responder.await_patrols()
            mayday.http.post("/api/services/crm/resume").raise_for_status()
    return runs


def tables(figures: Figures) -> str:
    rows = []
    for fault, runs in figures.items():
        rows.append([f"`{fault}`", "trials", *(run["trials"] if is_clean(run) else "failed" for run in runs)])
        rows.append(["", "seconds to healthy", *(f"{run['healthy']:.1f}" if run["healthy"] else "" for run in runs)])
        rows.append(["", "trust in `recall`", *(run["trust"].get("recall", "") for run in runs)])
    return table(("fault", "figure", *(f"time {number}" for number in range(1, len(rows[0]) - 1))), rows)


PART = Part("Learning", measure, tables)
