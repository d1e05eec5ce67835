"""Which processes served while the service was healthy. A process that began before a deploy may never have read it."""

import contextlib
import os
import re
from pathlib import Path

import psutil

from mayday.rules.value import Value
from mayday.tools import commands
from mayday.tools.probes import processes
from mayday.tools.site import Site

MOST_PROCESSES = 20


class Process(Value):
    pid: int
    born: str  # tells it from a later process with the same id
    began: float


class Running(Value):
    processes: tuple[Process, ...] = ()


def learn(site: Site, own: list[psutil.Process]) -> None:
    known, found = {(each.pid, each.born): each for each in _healthy(site)}, []
    for process in own[:MOST_PROCESSES]:
        if born := commands.birth(pid := process.pid):
            found.append(known.get((pid, born)) or Process(pid=pid, born=born, began=commands.birth_time(born)))
    site.baselines.put("running", Running(processes=tuple(found)))


def _healthy(site: Site) -> tuple[Process, ...]:
    return (site.baselines.get("running", Running) or Running()).processes


def outlived(site: Site) -> float | None:
    """When the oldest process began that served while healthy, and has ended since."""
    return min((each.began for each in _healthy(site) if commands.birth(each.pid) != each.born), default=None)


def restarted(site: Site) -> bool:
    return outlived(site) is not None or not _healthy(site)


def worker_in(site: Site, language: str) -> psutil.Process | None:
    """A process of the service in that language, outside any container. A master may keep rights that workers drop."""
    found = []
    for process in processes.own_processes(site)[:MOST_PROCESSES]:
        with contextlib.suppress(psutil.Error, OSError):
            is_here = os.path.samefile(f"/proc/{process.pid}/root", "/")
            if is_here and os.path.basename(process.exe()).startswith(language) and any(process.environ().values()):
                found.append((process.uids().effective == 0, process.pid, process))
    return min(found)[2] if found else None


def groups_of(process: psutil.Process) -> list[int]:
    listed = re.search(r"(?m)^Groups:(.*)$", Path(f"/proc/{process.pid}/status").read_text(errors="replace"))
    return list(map(int, listed[1].split())) if listed else []
