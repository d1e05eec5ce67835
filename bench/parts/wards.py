"""Mayday against Monit on real services. The wards are a separate program, in the folder that WARDS_DIR names."""

import json
import math
import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import click

from bench.driver import environment
from bench.part import Figures, Headline, Part, Plan, progress, ratio, shown, table

RESPONDERS = ("mayday", "monit")
SEARCH_JOBS = 6  # the search is not timed, and mostly waits for cures that never come
SETTINGS = "the wards' own intervals and timings, not the defaults"


def program() -> Path | None:
    folder = os.environ.get("WARDS_DIR")
    return run if folder and (run := Path(folder, "run").absolute()).is_file() else None


def _run(plan: Plan, responder: str, names: Sequence[str], jobs: int = 1) -> dict[str, float | None]:
    """Each fault's seconds to healthy, or None if it was not healed. A fault that needs no cure is left out."""
    (results := plan.folder / "wards.json").unlink(missing_ok=True)
    command = [str(program()), "--responder", responder, "--mayday", shlex.join(plan.mayday), "--jobs", str(jobs)]
    with subprocess.Popen(
        [*command, "--json", str(results), *names], env=environment(), stdout=subprocess.PIPE, text=True
    ) as wards:
        try:
            for line in wards.stdout or ():
                progress(line.rstrip()[:150])
            wards.wait()
        finally:
            wards.terminate()  # after an interruption, so that it stops its services
    if not results.exists():  # its exit status also tells of a miss, which is no error here
        raise click.ClickException(f"the wards could not run {responder}")
    return {
        f"{each['ward']}/{each['fault']}": each["seconds"].get("healthy") if each["verdict"] == "pass" else None
        for each in json.loads(results.read_text())["faults"]
        if each["outcome"] == "resolved"
    }


def measure(plan: Plan) -> Figures:
    names = list(plan.ward_faults)
    if not names:
        healed = [name for name, seconds in _run(plan, "monit", [], SEARCH_JOBS).items() if seconds is not None]
        names = healed[: plan.size(len(healed), 1)]
    faults: dict[str, dict[str, list[float | None]]] = {}
    for responder in RESPONDERS * plan.runs if names else ():
        for name, seconds in _run(plan, responder, names).items():
            faults.setdefault(name, {each: [] for each in RESPONDERS})[responder].append(seconds)
    return {"faults": faults}


def _medians(figures: Figures) -> dict[str, list[float]]:
    """Mayday's and Monit's. A run that did not heal counts as the longest."""
    return {
        name: [median(math.inf if each is None else each for each in runs[who]) for who in RESPONDERS]
        for name, runs in figures["faults"].items()
    }


def _sums(figures: Figures) -> tuple[int, float | None, float | None]:
    both = [pair for pair in _medians(figures).values() if math.isfinite(sum(pair))]
    return (len(both), sum(pair[0] for pair in both), sum(pair[1] for pair in both)) if both else (0, None, None)


def tables(figures: Figures) -> str:
    count, ours, theirs = _sums(figures)
    rows = [[f"`{name}`", *map(shown, pair), ratio(*pair)] for name, pair in _medians(figures).items()]
    rows.append([f"the sum of the {count} that both heal", shown(ours), shown(theirs), ratio(ours, theirs)])
    runs = max((len(each["mayday"]) for each in figures["faults"].values()), default=0)
    about = f"Both responders have {SETTINGS}. The faults run one at a time. Runs of each: {runs}."
    return f"{about}\n\n{table(('median seconds to healthy', 'Mayday', 'Monit', 'ratio'), rows)}"


def headlines(figures: Figures) -> list[Headline]:
    count, ours, theirs = _sums(figures)
    figure = f"the ward faults that both heal ({count}): seconds to healthy, summed"
    return [Headline(figure, shown(ours), SETTINGS, f"Monit: {shown(theirs)}", ratio(ours, theirs))]


PART = Part("The wards", measure, tables, headlines)
