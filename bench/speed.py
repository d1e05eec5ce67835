"""Where each second of an incident goes, and the race with Monit. One run at a time, so that timings are clean."""

import shutil
from collections.abc import Sequence
from statistics import median

from bench import timeline
from bench.episode import episode
from bench.part import Figures, Part, Plan, middle, table
from bench.responders import Maker, Monit, WithMayday
from patient.faults import FAULTS

RESTART_HEALS = ("crash", "hang")
RACES = 5


def measure(plan: Plan) -> Figures:
    racers: dict[str, Maker] = {"Mayday": WithMayday} | ({"Monit": Monit} if shutil.which("monit") else {})
    return {
        "incidents": [episode(plan.folder, "Mayday", WithMayday, fault, 0) for fault in [*FAULTS][: plan.size(8, 1)]],
        "races": [
            episode(plan.folder, name, make, fault, seed)
            for fault in RESTART_HEALS[: plan.size(2, 1)]
            for seed in range(plan.size(RACES, 1))
            for name, make in racers.items()
        ],
    }


def own_seconds(run: Figures) -> float:
    return float(sum(run["seconds"][name] for name in timeline.OWN))


def _profile(name: str, runs: Sequence[Figures]) -> list[str]:
    spent = [middle((run["seconds"][step] for run in runs), "{:.2f}") for step in timeline.OWN + timeline.SERVICE]
    share = median(own_seconds(run) / sum(run["seconds"].values()) for run in runs)
    return [name, *spent, f"{median(map(own_seconds, runs)):.2f} s, {share:.0%}"]


def _race(runs: Sequence[Figures], name: str) -> list[str]:
    faults = dict.fromkeys(run["fault"] for run in runs)
    times = [[run["healthy"] for run in runs if (run["responder"], run["fault"]) == (name, each)] for each in faults]
    if not all(times):
        return [name, *["not measured"] * (len(faults) + 1)]
    if any(None in some for some in times):
        return [name, *(f"{some.count(None)} of {len(some)} not healed" for some in times), ""]
    return [name, *(middle(some, "{:.2f}") for some in times), f"{sum(map(median, times)):.2f}"]


def tables(figures: Figures) -> str:
    closed, races = [run for run in figures["incidents"] if run["seconds"]], figures["races"]
    profiles = [*(_profile(f"`{run['fault']}`", [run]) for run in closed), _profile("median", closed)]
    faults = dict.fromkeys(f"`{run['fault']}`" for run in races)
    return "\n\n".join(
        [
            table(("seconds in", *timeline.OWN, *timeline.SERVICE, "Mayday's own"), profiles),
            table(("seconds to healthy", *faults, "sum"), (_race(races, name) for name in ("Mayday", "Monit"))),
        ]
    )


PART = Part("Where the time goes", measure, tables)
