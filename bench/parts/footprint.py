"""Memory over many patrols, and how soon the demo starts."""

import contextlib
import time
from statistics import median

from bench import usage
from bench.driver import Mayday
from bench.part import Figures, Part, Plan, progress, table
from bench.small_service import SmallService

PATROLS = 10_000


def measure(plan: Plan) -> Figures:
    return {"memory": _memory(plan, plan.size(PATROLS, 100)), "demo_seconds": _demo(plan, plan.size(5, 1))}


def _memory(plan: Plan, patrols: int) -> list[Figures]:
    folder, samples = plan.folder / "memory", []
    with (
        contextlib.closing(SmallService(folder / "service")) as service,
        contextlib.closing(Mayday(folder, command=plan.mayday)) as mayday,
    ):
        mayday.watch(service.table(interval="10ms"), [service.name])
        for mark in (patrols // 10, patrols // 2, patrols):
            mayday.until(lambda: len(service.looks) >= mark, "patrols")  # noqa: B023 (it is called at once)
            samples.append({"patrols": mark, **usage.memory(mayday)})
            progress(f"after {mark} patrols: {samples[-1]['pss']} MB")
    return samples


def _demo(plan: Plan, times: int) -> Figures:
    """Warm: the first start makes the patient and the store, and does not count."""
    folder = plan.folder / "demo"

    def once() -> tuple[float, float]:
        with contextlib.closing(Mayday(folder, command=plan.mayday)) as mayday:
            began = time.monotonic()
            mayday.start("demo", "--state", str(folder))
            mayday.until(lambda: mayday.http.get("/login").is_success, "the page", every=0.02)
            page = time.monotonic() - began
            mayday.await_patrol(["crm"], 2)
            return page, time.monotonic() - began

    pages, patrols = zip(*[once() for _ in range(times + 1)][1:], strict=True)
    return {"page": round(median(pages), 1), "patrol": round(median(patrols), 1)}


def tables(figures: Figures) -> str:
    demo = figures["demo_seconds"]
    rows = [
        ["`mayday demo`, warm, until the page answers", f"{demo['page']} s"],
        ["the same, until a new patrol has ended", f"{demo['patrol']} s"],
    ]
    head = ("after patrols", "Mayday's processes, PSS in MB", "their RSS, summed", "Temporal's RSS")
    return (
        f"{table(head, (list(each.values()) for each in figures['memory']))}\n\n{table(('figure', 'measured'), rows)}"
    )


PART = Part("Footprint", measure, tables)
