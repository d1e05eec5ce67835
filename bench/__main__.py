"""`make bench`: runs the parts, and writes results.json, tables.md and plot.png."""

import json
import os
import platform
import signal
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import click
import psutil

from bench import plot
from bench.part import Figures, Plan
from bench.parts import crashes, footprint, healing, hunks, learning, models, pages, scale, speed, storm

PARTS = {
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


def _machine() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in cpuinfo if line.startswith("model name")), platform.machine())
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {model}, {memory:.0f} GiB, Python {platform.python_version()}"


def _write(results: dict[str, Figures], out: Path) -> None:
    (out / "results.json").write_text(json.dumps(results, indent=1) + "\n")
    sections = [
        f"## {part.title}\n\n{results[name]['about']}\n\n{part.tables(results[name]['figures'])}\n"
        for name, part in PARTS.items()
        if name in results
    ]
    (out / "tables.md").write_text("\n".join(sections))
    plot.draw(results, out / "plot.png")


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="[default: bench-results, or bench-results/quick]"
)
@click.option("--seeds", type=click.IntRange(1), default=2, show_default=True, help="Variants of each fault.")
@click.option(
    "--jobs", type=click.IntRange(1), default=2, show_default=True, help="Runs at once, in `healing` and `models`."
)
@click.option("--models", "with_models", is_flag=True, help="In `healing`, also run MAYDAY_MODEL on every fault.")
@click.option("--quick", is_flag=True, help="A few small runs, to see that it works.")
def main(parts: tuple[str, ...], out: Path | None, seeds: int, jobs: int, with_models: bool, quick: bool) -> None:
    """Measures PARTS, or all but `models`. The other parts keep the results that they have in --out."""
    if (with_models or "models" in parts) and not os.environ.get("MAYDAY_MODEL"):
        raise click.UsageError(
            "to measure a model, set MAYDAY_MODEL, with OPENAI_BASE_URL and OPENAI_API_KEY as they apply"
        )
    out = out or Path("bench-results", "quick" if quick else "")
    out.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what it started is stopped too
    for name in parts or [name for name in PARTS if name != "models"]:  # that part spends the user's tokens
        click.echo(f"{name}:", err=True)
        began = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            figures = PARTS[name].measure(Plan(Path(folder), seeds, jobs, with_models, quick))
        about = f"{datetime.now(UTC):%Y-%m-%d}, on {_machine()}; {(time.monotonic() - began) / 60:.1f} min"
        known = json.loads((out / "results.json").read_text()) if (out / "results.json").exists() else {}
        _write(known | {name: {"about": about + ("; a quick run." if quick else "."), "figures": figures}}, out)
        click.echo(f"\n## {PARTS[name].title}\n\n{PARTS[name].tables(figures)}\n")
    click.echo(f"The results are in {out}.", err=True)


if __name__ == "__main__":
    main()
