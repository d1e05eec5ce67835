"""Where each second of an incident goes, and the race with Monit. One run at a time, so that timings are clean."""

import shutil
from collections.abc import Sequence
from statistics import median

from bench import timeline
from bench.baselines import Monit
from bench.episode import episode
from bench.part import Figures, Part, Plan, middle, table
from bench.responders import Maker, WithMayday
from patient.faults import FAULTS

RESTART_HEALS = ("crash", "hang")
RACES = 5


def measure(plan: Plan) -> Figures:
    racers: dict[str, Maker] = {"Mayday": WithMayday} | ({"Monit": Monit} if shutil.which("monit") else {})
    fixable = [name for name, fault in FAULTS.items() if fault.fixable][: plan.size(len(FAULTS), 1)]
    return {
        "incidents": [episode(plan.folder, "Mayday", WithMayday, fault, 0) for fault in fixable],
        "races": [
            episode(plan.folder, name, make, fault, seed)
            for fault in RESTART_HEALS[: plan.size(2, 1)]
            for seed in range(plan.size(RACES, 1))
            for name, make in racers.items()
        ],
    }


def own_seconds(run: Figures) -> float:
    return float(sum(run["seconds"][name] for name in timeline.OWN))


def _profile(name: str, runs: Sequence[Figures]) -> list[object]:
    spent = [middle((run["seconds"][step] for run in runs), "{:.2f}") for step in timeline.OWN + timeline.SERVICE]
    share = median(own_seconds(run) / sum(run["seconds"].values()) for run in runs)
    noticed = middle((run["noticed"] for run in runs), "{:.2f}")
    return [name, len(runs), noticed, *spent, f"{median(map(own_seconds, runs)):.2f} s, {share:.0%}"]


def _race(runs: Sequence[Figures], name: str) -> list[str]:
    faults = dict.fromkeys(run["fault"] for run in runs)
    times = [[run["healthy"] for run in runs if (run["responder"], run["fault"]) == (name, each)] for each in faults]
    if not all(times):
        return [name, "not measured: it is not installed", *[""] * len(faults)]
    if any(None in some for some in times):
        return [name, *(f"{some.count(None)} of {len(some)} not healed" for some in times), ""]
    return [name, *(middle(some, "{:.2f}") for some in times), f"{sum(map(median, times)):.2f}"]


def by_kind(figures: Figures) -> dict[str, list[Figures]]:
    """The incidents that closed. One that is left to a person has no length."""
    kinds: dict[str, list[Figures]] = {}
    for run in figures["incidents"]:
        if run["seconds"]:
            kinds.setdefault(run["kind"], []).append(run)
    return kinds


def tables(figures: Figures) -> str:
    kinds, races = by_kind(figures), figures["races"]
    kinds["all"] = [run for runs in kinds.values() for run in runs]
    left = [f"`{run['fault']}`" for run in figures["incidents"] if not run["seconds"]]
    head = ("median seconds", "faults", "until it opens", *timeline.OWN, *timeline.SERVICE, "Mayday's own")
    faults = dict.fromkeys(f"`{run['fault']}`" for run in races)
    return "\n\n".join(
        [
            table(head, (_profile(kind, runs) for kind, runs in kinds.items())),
            f"Left out, since the incident did not close: {', '.join(left) or 'none'}.",
            table(("seconds to healthy", *faults, "sum"), (_race(races, name) for name in ("Mayday", "Monit"))),
        ]
    )


PART = Part("Where the time goes", measure, tables)
