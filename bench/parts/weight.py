"""Memory at rest with the default timings, the time that `--help` takes, and the size on disk."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from bench import usage
from bench.driver import MAYDAY, Mayday, environment
from bench.part import Figures, Headline, Part, Plan, progress, shown, table
from bench.settings import INTERVAL
from bench.small_service import SETTINGS, SmallService


def measure(plan: Plan) -> Figures:
    # Only this source tree can be installed, so the size of another Mayday is not measured.
    size = installed_mb(plan.folder / "venv") if plan.mayday == MAYDAY and not plan.quick else None
    return {"help_seconds": help_seconds(plan.mayday, plan.size(11, 1)), "installed_mb": size, **_memory(plan)}


def _memory(plan: Plan) -> Figures:
    rest = plan.size(2 * INTERVAL, 0)
    with (
        contextlib.closing(SmallService(plan.folder / "service")) as service,
        contextlib.closing(Mayday(plan.folder, command=plan.mayday)) as mayday,
    ):
        mayday.watch(service.default_table(), [service.name])
        time.sleep(rest)
        idle = usage.memory(mayday)
        service.deploy(SETTINGS | {"backend": "wrong"})
        mayday.until(lambda: mayday.is_done(not plan.skip_soak), "the incident to end", every=0.5)
        time.sleep(rest)
        after = usage.memory(mayday)
    progress(f"{idle['pss']} MB when idle, and {after['pss']} MB after an incident")
    return {"idle": idle, "after_incident": after}


def help_seconds(command: Sequence[str], times: int) -> float:
    def once() -> float:
        began = time.monotonic()
        subprocess.run([*command, "--help"], env=environment(), check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - began

    return round(median(once() for _ in range(times)), 3)


def installed_mb(folder: Path) -> int:
    """A new environment with Mayday and all that it needs, less the empty environment."""

    def size() -> int:
        files = (path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())
        return sum(path.stat().st_size for path in files if path.suffix != ".pyc")

    project = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    empty = size()
    install = ["install", "--quiet", "--no-compile", "-c", str(project / "constraints.txt"), str(project)]
    subprocess.run([folder / "bin/python", "-m", "pip", *install], check=True, capture_output=True)
    return round((size() - empty) / usage.MB)


def headlines(figures: Figures) -> list[Headline]:
    memory = "default timings; one service; PSS, without Temporal"
    return [
        Headline("MB of memory when idle", str(figures["idle"]["pss"]), memory),
        Headline("MB of memory after an incident", str(figures["after_incident"]["pss"]), memory),
        Headline("seconds for `mayday --help`", shown(figures["help_seconds"]), "the median, on a warm disk cache"),
        Headline("MB installed", shown(figures["installed_mb"], "{}"), "without Temporal's server and bytecode"),
    ]


def tables(figures: Figures) -> str:
    head = ("one service, with default timings", "Mayday's processes, PSS in MB", "their RSS, summed", "Temporal's RSS")
    rows = [
        ["idle", *figures["idle"].values()],
        ["after a bad config edit was healed", *figures["after_incident"].values()],
    ]
    others = ([row.figure, row.mayday, row.settings] for row in headlines(figures)[2:])
    return f"{table(head, rows)}\n\n{table(('figure', 'measured', 'how'), others)}"


PART = Part("Memory and size", measure, tables, headlines)
