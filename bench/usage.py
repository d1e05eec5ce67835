"""The CPU and memory that a running Mayday uses, with all that it has started."""

import contextlib
import time
from collections.abc import Iterator

import psutil

from bench.driver import Mayday

MB = 1e6


def _family(mayday: Mayday) -> Iterator[tuple[psutil.Process, str]]:
    named = mayday.processes()
    for process in (named["supervisor"], *named["supervisor"].children(recursive=True)):
        yield process, "Temporal" if process == named.get("Temporal") else "Mayday"


def cpu_seconds(mayday: Mayday) -> dict[str, float]:
    """Mayday's and Temporal's. A command that has ended counts with the process that ran it."""
    spent = {"Mayday": 0.0, "Temporal": 0.0}
    for process, owner in _family(mayday):
        with contextlib.suppress(psutil.NoSuchProcess):
            spent[owner] += sum(process.cpu_times()[:4])
    return spent


def cores(mayday: Mayday, seconds: float) -> dict[str, float]:
    """How many cores Mayday and Temporal each keep busy over the coming seconds."""
    before, began = cpu_seconds(mayday), time.monotonic()
    time.sleep(seconds)
    after, passed = cpu_seconds(mayday), time.monotonic() - began
    return {owner: round((after[owner] - before[owner]) / passed, 4) for owner in after}


def memory(mayday: Mayday) -> dict[str, int]:
    """In MB. PSS counts a page that processes share once, and RSS counts it for each of them."""
    sizes = {"pss": 0, "rss": 0, "temporal_rss": 0}
    for process, owner in _family(mayday):
        with contextlib.suppress(psutil.NoSuchProcess):
            found = process.memory_full_info()
            if owner == "Temporal":
                sizes["temporal_rss"] += found.rss
            else:
                sizes["pss"] += found.pss
                sizes["rss"] += found.rss
    return {kind: round(size / MB) for kind, size in sizes.items()}
