"""The CPU that watching costs with the default timings: many services, many files, and floods of events."""

import contextlib
import time
from functools import partial

from bench import floods, usage
from bench.driver import Mayday
from bench.part import Figures, Headline, Part, Plan, progress, table
from bench.parts import scale
from bench.settings import INTERVAL
from bench.small_service import SmallService

SERVICES, FILES = 200, 10_000
LONG_SECONDS = 60  # long enough to hold what Mayday does only once a minute
FLOOD_SECONDS = 10
FLOODS = {
    "error lines a second in a log": (floods.log_error, 5000),
    "rewrites a second of a file": (floods.rewrite_file, 300),
}


def measure(plan: Plan) -> Figures:
    return {"loads": [*_floods(plan), _files(plan), _services(plan)]}


def _load(mayday: Mayday, services: list[SmallService], seconds: float) -> Figures:
    """The looks are counted by the services, to show that a low cost is not from looking less."""
    before = sum(len(each.looks) for each in services)
    cores = usage.cores(mayday, seconds)
    looks = sum(len(each.looks) for each in services) - before
    progress(f"{sum(cores.values()):.3f} cores")
    return {"seconds": seconds, "cores": cores, "looks": looks, "incidents": len(mayday.incidents())}


def _floods(plan: Plan) -> list[Figures]:
    seconds = plan.size(FLOOD_SECONDS, 1)
    with scale.running(plan.folder / "floods", 1, plan.mayday) as (mayday, services):
        (service,) = services
        floods.rewrite_file(service)
        mayday.watch(service.default_table(config=["app.conf", floods.NOISY_FILE]), [service.name])
        time.sleep(plan.size(INTERVAL, 0))
        loads = [{"load": "one quiet service"} | _load(mayday, services, seconds)]
        for name, (event, rate) in FLOODS.items():
            with contextlib.closing(floods.Flood(partial(event, service), rate)) as flood:
                load = _load(mayday, services, seconds)
                loads.append({"load": f"{flood.rate():,} {name}"} | load)
            time.sleep(plan.size(INTERVAL, 0))  # so that the rest of one flood is not booked to the next
    return loads


def _files(plan: Plan) -> Figures:
    count = plan.size(FILES, 100)
    with scale.running(plan.folder / "files", 1, plan.mayday) as (mayday, services):
        (service,) = services
        scale.write_code(service, count)
        mayday.watch(service.default_table(code=[scale.CODE]), [service.name])
        time.sleep(plan.size(INTERVAL + 1, 0))  # the second patrol may still read files that were new at the first
        return {"load": f"{count:,} watched files"} | _load(mayday, services, plan.size(LONG_SECONDS, 1))


def _services(plan: Plan) -> Figures:
    count = plan.size(SERVICES, 3)
    with scale.running(plan.folder / "services", count, plan.mayday) as (mayday, services):
        mayday.watch("".join(each.default_table() for each in services), [each.name for each in services])
        time.sleep(plan.size(INTERVAL, 0))
        return {"load": f"{count} services"} | _load(mayday, services, plan.size(LONG_SECONDS, 1))


def _cores(load: Figures) -> str:
    return f"{sum(load['cores'].values()):.3f}"


def tables(figures: Figures) -> str:
    head = ("load", "seconds measured", "cores in all", "of which Temporal", "requests from Mayday", "incidents")
    rows = (
        [
            load["load"],
            load["seconds"],
            _cores(load),
            f"{load['cores']['Temporal']:.3f}",
            load["looks"],
            load["incidents"],
        ]
        for load in figures["loads"]
    )
    return f"Mayday has its default timings. Each service has one check, which always passes.\n\n{table(head, rows)}"


def headlines(figures: Figures) -> list[Headline]:
    return [
        Headline(f"cores for {load['load']}", _cores(load), f"default timings; with Temporal; over {load['seconds']} s")
        for load in figures["loads"]
    ]


PART = Part("What watching costs", measure, tables, headlines)
