"""Where each second of an incident goes. One run at a time, so that timings are clean."""

from collections.abc import Sequence
from statistics import median

from bench import timeline
from bench.episode import episode
from bench.part import Figures, Part, Plan, middle, table
from bench.responders import WithMayday
from patient.faults import FAULTS


def measure(plan: Plan) -> Figures:
    fixable = [name for name, fault in FAULTS.items() if fault.fixable][: plan.size(len(FAULTS), 1)]
    return {"incidents": [episode(plan.folder, "Mayday", WithMayday, fault, 0) for fault in fixable]}


def _profile(name: str, runs: Sequence[Figures]) -> list[object]:
    spent = [middle((run["seconds"][step] for run in runs), "{:.2f}") for step in timeline.OWN + timeline.SERVICE]
    share = median(timeline.own(run["seconds"]) / sum(run["seconds"].values()) for run in runs)
    noticed = middle((run["noticed"] for run in runs), "{:.2f}")
    own = median(timeline.own(run["seconds"]) for run in runs)
    return [name, len(runs), noticed, *spent, f"{own:.2f} s, {share:.0%}"]


def by_kind(figures: Figures) -> dict[str, list[Figures]]:
    """The incidents that closed. One that is left to a person has no length."""
    kinds: dict[str, list[Figures]] = {}
    for run in figures["incidents"]:
        if run["seconds"]:
            kinds.setdefault(run["kind"], []).append(run)
    return kinds


def tables(figures: Figures) -> str:
    kinds = by_kind(figures)
    kinds["all"] = [run for runs in kinds.values() for run in runs]
    left = [f"`{run['fault']}`" for run in figures["incidents"] if not run["seconds"]]
    head = ("median seconds", "faults", "until it opens", *timeline.OWN, *timeline.SERVICE, "Mayday's own")
    return "\n\n".join(
        [
            table(head, (_profile(kind, runs) for kind, runs in kinds.items())),
            f"Left out, since the incident did not close: {', '.join(left) or 'none'}.",
        ]
    )


PART = Part("Where the time goes", measure, tables)
