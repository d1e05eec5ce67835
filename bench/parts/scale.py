"""Many files, many services and many incidents, each at a usual size and at ten times that."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from bench import timeline, usage
from bench.driver import Mayday, has_ended
from bench.opens import Opens
from bench.part import Figures, Part, Plan, progress, table
from bench.settings import INTERVAL
from bench.small_service import SETTINGS, SmallService

CODE = "code/**/*.py"
LATE_SECONDS = 1  # beyond the interval
FILES_IN_A_FOLDER = 100


def measure(plan: Plan) -> Figures:
    tens = (1, 10)[: plan.size(2, 1)]
    return {
        "files": [_files(plan, 1000 * n, plan.size(20, 3)) for n in tens],
        "services": [_services(plan, 20 * n, plan.size(60, 6)) for n in tens],
        "incidents": [_incidents(plan, 5 * n) for n in tens],
    }


@contextlib.contextmanager
def running(folder: Path, count: int, command: Sequence[str]) -> Iterator[tuple[Mayday, list[SmallService]]]:
    with contextlib.ExitStack() as stack:
        services = [stack.enter_context(contextlib.closing(SmallService(folder / f"s{n}"))) for n in range(count)]
        yield stack.enter_context(contextlib.closing(Mayday(folder, command=command))), services


def write_code(service: SmallService, count: int) -> list[Path]:
    """Writes so many files that CODE matches, and returns their folders."""
    folders = [service.root / "code" / f"part{number}" for number in range(count // FILES_IN_A_FOLDER)]
    for each in folders:
        each.mkdir(parents=True)
        for number in range(FILES_IN_A_FOLDER):
            (each / f"module{number}.py").write_text(f"NAME = '{each.name}.{number}'\n" * 20)
    return folders


def _files(plan: Plan, count: int, patrols: int) -> Figures:
    with (
        running(plan.folder / f"files{count}", 1, plan.mayday) as (mayday, (service,)),
        contextlib.closing(Opens(write_code(service, count))) as opens,
    ):
        mayday.watch(service.table(code=[CODE], interval=1), [service.name])
        mayday.await_patrol([service.name], 3)
        first, before, looks = opens.count(), sum(usage.cpu_seconds(mayday).values()), len(service.looks)
        mayday.until(lambda: len(service.looks) >= looks + patrols, "patrols")
        spent, later = sum(usage.cpu_seconds(mayday).values()) - before, opens.count()
    progress(f"{count} files: {later} opened in {patrols} patrols")
    return {"files": count, "opened_at_first": first, "opened_later": later, "cpu_ms": round(1000 * spent / patrols)}


def _services(plan: Plan, count: int, seconds: int) -> Figures:
    """A patrol is timed where it arrives: by the service's own note of each request."""
    with running(plan.folder / f"services{count}", count, plan.mayday) as (mayday, services):
        mayday.watch("".join(each.table(interval=INTERVAL) for each in services), [each.name for each in services])
        time.sleep(INTERVAL)
        began, cores = time.time(), usage.cores(mayday, seconds)
        looks, memory = [[*each.looks, time.time()] for each in services], usage.memory(mayday)
    gaps = [later - at for own in looks for at, later in pairwise(own) if later > began]
    progress(f"{count} services: {sum(cores.values()):.2f} cores")
    return {
        "services": count,
        "patrols": len(gaps) - count,
        "late": sum(gap > INTERVAL + LATE_SECONDS for gap in gaps),
        "longest_gap": round(max(gaps), 2),
        "cores": cores,
        "pss_mb": memory["pss"],
    }


def _incidents(plan: Plan, count: int) -> Figures:
    with running(plan.folder / f"incidents{count}", count, plan.mayday) as (mayday, services):
        mayday.watch("".join(each.table(interval=INTERVAL) for each in services), [each.name for each in services])
        for service in services:
            service.deploy(SETTINGS | {"backend": "wrong", "colour": "green"})
        mayday.until(lambda: sum(map(has_ended, mayday.incidents())) >= count, "every incident to end", every=0.5)
        found = mayday.incidents()
        resolved = {each["service"] for each in found if each["status"] == "resolved"}
        right = sum(each.name in resolved and each.runs_on(SETTINGS | {"colour": "green"}) for each in services)
    ends = [timeline.moment(each["closed_at"]) for each in found if each["closed_at"]]
    seconds = round(max(ends) - timeline.moment(found[0]["opened_at"]), 1)
    progress(f"{count} incidents at once: {right} ended rightly, in {seconds} s")
    return {"broken": count, "incidents": len(found), "right": right, "seconds": seconds}


def tables(figures: Figures) -> str:
    services = [
        [
            *(run[key] for key in ("services", "patrols", "late", "longest_gap")),
            f"{sum(run['cores'].values()):.2f}",
            f"{run['cores']['Temporal']:.2f}",
            run["pss_mb"],
        ]
        for run in figures["services"]
    ]
    return "\n\n".join(
        [
            table(
                ("watched files", "opened by the first patrols", "opened later", "CPU ms a patrol, all processes"),
                (list(run.values()) for run in figures["files"]),
            ),
            table(
                (
                    "services, every 5 s",
                    "patrols",
                    "late",
                    "longest gap, s",
                    "cores",
                    "Temporal's part",
                    "MB, without Temporal",
                ),
                services,
            ),
            table(
                ("broken at once", "incidents", "ended rightly", "seconds, first opening to last closing"),
                (list(run.values()) for run in figures["incidents"]),
            ),
        ]
    )


PART = Part("How large?", measure, tables)
