"""What users feel: Mayday with its default timings against Monit and a rollback script. One run at a time."""

import shutil

from bench.part import Figures, Part, Plan, progress
from bench.race import tables
from bench.race.cases import CASES, MAYDAY, MONIT
from bench.race.run import phases, race

QUICK_FAULTS = ("deploy",)


def _responders(fault: str) -> list[str]:
    peer = CASES[fault].peer
    if peer == MONIT and not shutil.which("monit"):
        progress("Monit is left out, because `monit` is not on the PATH")
        return [MAYDAY]
    return [MAYDAY, peer] if peer else [MAYDAY]


def measure(plan: Plan) -> Figures:
    moments, runs = phases(plan.runs), []
    for fault in plan.faults or (QUICK_FAULTS if plan.quick else CASES):
        responders = _responders(fault)
        runs += [race(plan, fault, who, seed, phase) for seed, phase in enumerate(moments) for who in responders]
    return {"phases": moments, "skip_soak": plan.skip_soak, "runs": runs}


PART = Part("What the service's users feel", measure, tables.tables, tables.headlines)
