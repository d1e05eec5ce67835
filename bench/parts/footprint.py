"""Memory, start-up times and size on disk."""

import contextlib
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from bench.driver import Mayday, environment
from bench.part import Figures, Part, Plan, progress, table
from bench.small_service import SmallService

PATROLS = 10_000
MB = 1e6


def measure(plan: Plan) -> Figures:
    figures = {
        "memory": _memory(plan.folder / "memory", plan.size(PATROLS, 100)),
        "help_seconds": _help(plan.size(11, 1)),
        "demo_seconds": _demo(plan.folder / "demo", plan.size(5, 1)),
    }
    return figures | {"installed_mb": None if plan.quick else _installed(plan.folder / "venv")}


def _memory(folder: Path, patrols: int) -> list[Figures]:
    samples = []
    with contextlib.closing(SmallService(folder / "service")) as service, contextlib.closing(Mayday(folder)) as mayday:
        mayday.watch(service.table(interval="10ms"), [service.name])
        for mark in (patrols // 10, patrols // 2, patrols):
            mayday.until(lambda: len(service.looks) >= mark, "patrols")  # noqa: B023 (it is called at once)
            found = {name: each.memory_full_info() for name, each in mayday.processes().items()}
            temporal = found.pop("Temporal")
            sizes = {kind: round(sum(getattr(each, kind) for each in found.values()) / MB) for kind in ("pss", "rss")}
            samples.append({"patrols": mark, **sizes, "temporal_rss": round(temporal.rss / MB)})
            progress(f"after {mark} patrols: {sizes['pss']} MB")
    return samples


def _help(times: int) -> float:
    def once() -> float:
        began = time.monotonic()
        subprocess.run(
            [Path(sys.executable).with_name("mayday"), "--help"],
            env=environment(),
            check=True,
            stdout=subprocess.DEVNULL,
        )
        return time.monotonic() - began

    return round(median(once() for _ in range(times)), 3)


def _demo(folder: Path, times: int) -> Figures:
    """Warm: the first start makes the patient and the store, and does not count."""

    def once() -> tuple[float, float]:
        with contextlib.closing(Mayday(folder)) as mayday:
            began = time.monotonic()
            mayday.start("demo", "--state", str(folder))
            mayday.until(lambda: mayday.http.get("/login").is_success, "the page", every=0.02)
            page = time.monotonic() - began
            mayday.await_patrol(["crm"], 2)
            return page, time.monotonic() - began

    pages, patrols = zip(*[once() for _ in range(times + 1)][1:], strict=True)
    return {"page": round(median(pages), 1), "patrol": round(median(patrols), 1)}


def _installed(folder: Path) -> int:
    """A new environment with Mayday and all that it needs, less the empty environment."""

    def size() -> int:
        files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
        return sum(path.stat().st_size for path in files if path.suffix != ".pyc")

    project = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    empty = size()
    install = ["install", "--quiet", "--no-compile", "-c", str(project / "constraints.txt"), str(project)]
    subprocess.run([folder / "bin/python", "-m", "pip", *install], check=True, capture_output=True)
    return round((size() - empty) / MB)


def tables(figures: Figures) -> str:
    demo, size = figures["demo_seconds"], figures["installed_mb"]
    rows = [
        ["`mayday --help`", f"{figures['help_seconds']:.2f} s"],
        ["`mayday demo`, warm, until the page answers", f"{demo['page']} s"],
        ["the same, until a new patrol has ended", f"{demo['patrol']} s"],
        ["installed size, without Temporal's server and bytecode", f"{size} MB" if size else "not measured"],
    ]
    head = ("after patrols", "Mayday's four processes, PSS in MB", "their RSS, summed", "Temporal's RSS")
    return (
        f"{table(head, (list(each.values()) for each in figures['memory']))}\n\n{table(('figure', 'measured'), rows)}"
    )


PART = Part("Footprint", measure, tables)
