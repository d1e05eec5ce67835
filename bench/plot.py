"""One picture: what each responder healed and harmed, where the time goes, and the learning curve."""

from pathlib import Path
from statistics import median

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench import timeline
from bench.part import Figures
from bench.parts import speed

OUTCOMES = {
    "healed, no harm": "#2b8a5e",
    "healed, lost an edit": "#e9b949",
    "not healed, no harm": "#c5cad1",
    "not healed, lost an edit": "#d98a3d",
    "other damage": "#c8452f",
}
STEPS = ("#1d4f91", "#3f7fd0", "#8db8ee", "#c5cad1", "#e4e7eb", "#e9b949")


def _stacked(axes: Axes, bars: dict[str, list[float]], names: list[str], colours: list[str]) -> None:
    left = [0.0] * len(names)
    for (label, widths), colour in zip(bars.items(), colours, strict=True):
        axes.barh(names, widths, left=left, label=label, color=colour)
        left = [start + width for start, width in zip(left, widths, strict=True)]
    axes.invert_yaxis()


def _healing(axes: Axes, figures: Figures) -> None:
    def outcome(run: Figures) -> str:
        if run["damaged"]:
            return "other damage"
        return f"{'healed' if run['healed'] else 'not healed'}, {'lost an edit' if run['lost'] else 'no harm'}"

    runs = figures["runs"]
    names = list(dict.fromkeys(run["responder"] for run in runs))
    outcomes = [(run["responder"], outcome(run)) for run in runs]
    bars = {label: [float(outcomes.count((name, label))) for name in names] for label in OUTCOMES}
    _stacked(axes, bars, [name.replace("`", "").replace(", ", ",\n") for name in names], [*OUTCOMES.values()])
    axes.set(title="Outcomes on the patient's faults", xlabel="runs")


def _speed(axes: Axes, figures: Figures) -> None:
    kinds, steps = speed.by_kind(figures), timeline.OWN + timeline.SERVICE
    bars = {step: [median(run["seconds"][step] for run in runs) for runs in kinds.values()] for step in steps}
    _stacked(axes, bars, [*kinds], [*STEPS])
    axes.set(title="An incident's time (blue is Mayday's own)", xlabel="median seconds, from opening to closing")


def _learning(axes: Axes, figures: Figures) -> None:
    for (fault, runs), marker in zip(figures.items(), "os^D", strict=False):
        axes.plot(range(1, len(runs) + 1), [run["trials"] for run in runs], marker=marker, label=fault)
    axes.locator_params(integer=True)
    axes.set(title="The same fault again", xlabel="time", ylabel="trials", ylim=(0, None))


def draw(results: dict[str, Figures], path: Path) -> None:
    painters = {"healing": _healing, "speed": _speed, "learning": _learning}
    names = [name for name in painters if name in results]
    if not names:
        return
    figure = Figure(figsize=(5 * len(names), 4.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        painters[name](axes, results[name]["figures"])
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(loc="upper center", bbox_to_anchor=(0.45, -0.16), ncols=2, frameon=False, fontsize=8)
    figure.savefig(path, dpi=100)
