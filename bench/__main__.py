"""`make bench`: runs the parts, and writes results.json, tables.md and plot.png."""

import os
import shlex
import shutil
import signal
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import click

from bench import report
from bench.driver import MAYDAY
from bench.part import Figures, Plan
from bench.parts import (
    cpu,
    crashes,
    footprint,
    healing,
    hunks,
    learning,
    models,
    pages,
    races,
    scale,
    speed,
    storm,
    wards,
    weight,
)
from bench.race.cases import CASES

PARTS = {
    "races": races.PART,
    "wards": wards.PART,
    "weight": weight.PART,
    "cpu": cpu.PART,
    "healing": healing.PART,
    "models": models.PART,
    "learning": learning.PART,
    "hunks": hunks.PART,
    "speed": speed.PART,
    "storms": storm.PART,
    "kills": crashes.KILL_PART,
    "resume": crashes.RESUME_PART,
    "scale": scale.PART,
    "pages": pages.PART,
    "footprint": footprint.PART,
}
HEADLINE = [name for name, part in PARTS.items() if part.headlines]
TAKE_ANY_MAYDAY = [*HEADLINE, "scale", "footprint"]
RUNS = 3


def _chosen(named: tuple[str, ...]) -> list[str]:
    everything = [name for name in PARTS if name != "models"]  # that part spends the user's tokens
    wanted = [name for each in named for name in (everything if each == "all" else [each])] or HEADLINE
    if "wards" in named and not wards.program():
        raise click.UsageError("to run the wards, set WARDS_DIR to the folder that holds their `run` program")
    return [name for name in dict.fromkeys(wanted) if name != "wards" or wards.program()]


def _command(mayday: str | None, names: list[str]) -> tuple[str, ...]:
    if mayday is None:
        return MAYDAY
    if not set(names) <= set(TAKE_ANY_MAYDAY):
        raise click.UsageError(f"--mayday works only with these parts: {', '.join(TAKE_ANY_MAYDAY)}")
    try:
        words = shlex.split(mayday)
    except ValueError:
        words = []
    if not (words and shutil.which(words[0])):
        raise click.UsageError(f"cannot run {mayday!r}, which --mayday names")
    return tuple(words)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "all"]))
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="[default: bench-results, or bench-results/quick]"
)
@click.option("--seeds", type=click.IntRange(1), default=2, show_default=True, help="Variants of each fault.")
@click.option(
    "--jobs", type=click.IntRange(1), default=2, show_default=True, help="Runs at once, in `healing` and `models`."
)
@click.option("--models", "with_models", is_flag=True, help="In `healing`, also run MAYDAY_MODEL on every fault.")
@click.option("--quick", is_flag=True, help="A few small runs, to see that it works.")
@click.option("--runs", type=click.IntRange(1), help=f"Runs of each fault, in `races` and `wards`.  [default: {RUNS}]")
@click.option("--fault", "faults", multiple=True, type=click.Choice(list(CASES)), help="In `races`, only this fault.")
@click.option("--ward-fault", "ward_faults", multiple=True, metavar="WARD/FAULT", help="In `wards`, only this fault.")
@click.option("--skip-soak", is_flag=True, help="In `races` and `weight`, stop once the fix is committed.")
@click.option("--mayday", metavar="COMMAND", help="Measure the Mayday that this command runs, such as an older one.")
def main(
    parts: tuple[str, ...],
    out: Path | None,
    seeds: int,
    jobs: int,
    with_models: bool,
    quick: bool,
    runs: int | None,
    faults: tuple[str, ...],
    ward_faults: tuple[str, ...],
    skip_soak: bool,
    mayday: str | None,
) -> None:
    """Measures PARTS, or else the headline parts: races, wards, weight and cpu. `all` is every part but `models`.

    `wards` needs WARDS_DIR to name the wards' folder. The other parts keep the results that they have in --out.
    """
    if (with_models or "models" in parts) and not os.environ.get("MAYDAY_MODEL"):
        raise click.UsageError(
            "to measure a model, set MAYDAY_MODEL, with OPENAI_BASE_URL and OPENAI_API_KEY as they apply"
        )
    names = _chosen(parts)
    command, runs = _command(mayday, names), runs or (1 if quick else RUNS)
    out = out or Path("bench-results", "quick" if quick else "")
    out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it started is stopped too
    results: dict[str, Figures] = {}
    for name in names:
        click.echo(f"{name}:", err=True)
        began = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            plan = Plan(
                Path(folder), seeds, jobs, with_models, quick, command, runs, faults, ward_faults, skip_soak or quick
            )
            figures = PARTS[name].measure(plan)
        about = f"{datetime.now(UTC):%Y-%m-%d}, on {report.machine()}; {(time.monotonic() - began) / 60:.1f} min"
        about += (f"; with `{mayday}`" if mayday else "") + ("; a quick run." if quick else ".")
        results[name] = {"about": about, "figures": figures}
        report.write(PARTS, results, out)
        click.echo(f"\n## {PARTS[name].title}\n\n{PARTS[name].tables(figures)}\n")
    click.echo(f"The results are in {out}.\n", err=True)
    click.echo(report.summary(PARTS, results), nl=False)


if __name__ == "__main__":
    main()
