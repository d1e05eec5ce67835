"""Seeded storms of ten services, governed and not, measured from the services' own reload logs."""

import contextlib
import json
import random
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from bench.driver import Incident, Mayday
from bench.part import Figures, Part, Plan, progress, spread, table
from bench.small_service import NEEDED, SETTINGS, SmallService

STORMS = 20
SERVICES = 10
SLOTS = 2
RESTARTS = 20  # too few to heal every service, so that Finance has to veto
AT_REST = {"resolved", "recovered", "inconclusive", "needs_attention", "awaiting_approval"}
REST_SECONDS = 0.7


@dataclass(frozen=True)
class Storm:
    seed: int
    governed: bool
    peak_trials: int
    restarts: int
    vetoes: int  # incidents on whose record Finance vetoed a step
    healthy: int  # services, when the storm has ended
    statuses: dict[str, int]  # of each service's last incident
    seconds: float

    @property
    def within_budget(self) -> bool:
        return self.peak_trials <= SLOTS and self.restarts <= RESTARTS


def peak(spans: Iterable[tuple[float, float]]) -> int:
    steps = sorted(step for began, ended in spans for step in ((began, 1), (ended, -1)))
    level = highest = 0
    for _, change in steps:
        level += change
        highest = max(highest, level)
    return highest


def _toml(services: Sequence[SmallService], impacts: Sequence[int], governed: bool) -> str:
    tables = [
        service.table(impact=impact, depends_on=[service.needs.name] if service.needs else [])
        for service, impact in zip(services, impacts, strict=True)
    ]
    limits = f"enabled = {json.dumps(governed)}\nslots = {SLOTS}\nrestarts_per_hour = {RESTARTS}\n"
    return "\n".join([*tables, f'[parliament]\n{limits}patience = "60s"\ndependency_wait = "1s"\n'])


def _strike(services: Sequence[SmallService], dice: random.Random) -> None:
    """Those behind the first service are brought down by it. Each of the others has a fault of its own."""
    for service in dice.sample(services, len(services)):
        key, kind = dice.choice(NEEDED), dice.random()
        if service.needs:
            continue
        if kind < 0.2:
            service.lose(key)
        else:
            service.deploy(SETTINGS | {key: "wrong"} | ({"colour": "green"} if kind > 0.7 else {}))


def _incidents(mayday: Mayday, services: Sequence[SmallService]) -> list[Incident]:
    names = {service.name for service in services}
    return [each for each in mayday.incidents(40) if each["service"] in names]


def _await_rest(mayday: Mayday, services: Sequence[SmallService]) -> None:
    """Until every service is healthy with no open incident, or fails and is left to a person; and stays so."""
    stirred = time.monotonic()

    def rests() -> bool:
        nonlocal stirred
        open_ones = {each["service"]: each["status"] for each in _incidents(mayday, services) if not each["closed_at"]}
        if not all(open_ones.get(s.name) in AT_REST if s.error() else s.name not in open_ones for s in services):
            stirred = time.monotonic()
        return time.monotonic() > stirred + REST_SECONDS

    mayday.until(rests, "the storm to end")


def _was_vetoed(incident: Incident) -> bool:
    rulings = (event for event in incident["events"] if event["kind"] == "parliament")
    return any(event["data"]["verdict"] in ("vetoed", "refused") for event in rulings)


def storm(mayday: Mayday, seed: int, governed: bool) -> Storm:
    dice = random.Random(seed)
    behind, impacts = dice.randint(2, 3), [dice.randint(1, 10) for _ in range(SERVICES)]
    with contextlib.ExitStack() as running:
        services: list[SmallService] = []
        for number in range(SERVICES):
            root = mayday.folder / f"{'on' if governed else 'off'}{seed}-{number}"
            services.append(SmallService(root, services[0] if 0 < number <= behind else None))
            running.callback(services[-1].close)
        mayday.watch(_toml(services, impacts, governed), [service.name for service in services])
        began = time.monotonic()
        _strike(services, dice)
        _await_rest(mayday, services)
        seconds, incidents = time.monotonic() - began - REST_SECONDS, _incidents(mayday, services)
        return Storm(
            seed=seed,
            governed=governed,
            peak_trials=peak(span for service in services for span in service.disturbances()),
            restarts=sum(len(service.reloads()) for service in services),
            vetoes=sum(_was_vetoed(mayday.whole(each)) for each in incidents),
            healthy=sum(service.error() is None for service in services),
            statuses=dict(Counter({each["service"]: each["status"] for each in incidents}.values())),
            seconds=round(seconds, 1),
        )


def storms(seeds: Iterable[int], folder: Path) -> Iterator[Storm]:
    """Each seed ungoverned, and then governed. A Parliament that was off starts with a whole hour's restarts."""
    with contextlib.closing(Mayday(folder)) as mayday:
        for seed in seeds:
            yield storm(mayday, seed, governed=False)
            yield storm(mayday, seed, governed=True)


def measure(plan: Plan) -> Figures:
    results = []
    for each in storms(range(1, plan.size(STORMS, 1) + 1), plan.folder):
        progress(f"seed {each.seed}, {'governed' if each.governed else 'ungoverned'}: {each.restarts} restarts")
        results.append(asdict(each))
    return {"storms": results}


def tables(figures: Figures) -> str:
    rows = []
    for governed in (True, False):
        some = [Storm(**each) for each in figures["storms"] if each["governed"] == governed]
        rows.append(
            [
                "governed" if governed else "ungoverned",
                f"{sum(each.within_budget for each in some)} of {len(some)}",
                spread([each.peak_trials for each in some]),
                spread([each.restarts for each in some]),
                f"{sum(each.vetoes > 0 for each in some)} of {len(some)}",
                spread([each.healthy for each in some]),
                spread([each.seconds for each in some]),
            ]
        )
    budgets = (f"peak trials (of {SLOTS})", f"restarts (of {RESTARTS})")
    return table(
        ("storms", "within budget", *budgets, "veto fired", f"healthy at the end (of {SERVICES})", "seconds"), rows
    )


PART = Part("Storms", measure, tables)
