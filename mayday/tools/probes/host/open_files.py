"""What every process has open, as far as Mayday may see. psutil leaves out deleted files and shared sockets."""

import contextlib
import os
from collections import defaultdict
from pathlib import Path

import psutil

DELETED = " (deleted)"
MOST_PER_PROCESS = 20_000


def of(pid: int) -> dict[str, str]:
    """Each descriptor's path under /proc, with what it leads to: a path, or a name such as `socket:[123]`."""
    found = {}
    with contextlib.suppress(OSError):
        for name in os.listdir(f"/proc/{pid}/fd")[:MOST_PER_PROCESS]:
            with contextlib.suppress(OSError):
                found[f"/proc/{pid}/fd/{name}"] = os.readlink(f"/proc/{pid}/fd/{name}")
    return found


def by_target() -> dict[str, dict[int, str]]:
    """For each open thing, the processes that hold it, each with one of its descriptors. This one is left out."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for pid in psutil.pids():
        for descriptor, target in of(pid).items() if pid != os.getpid() else ():
            found[target][pid] = descriptor
    return dict(found)


def _rows(table: str) -> list[list[str]]:
    try:
        return [line.split() for line in Path("/proc/net", table).read_text(errors="replace").splitlines()[1:]]
    except OSError:
        return []


def listening_on(port: int) -> set[str]:
    rows = (row for table in ("tcp", "tcp6") for row in _rows(table))
    return {f"socket:[{row[9]}]" for row in rows if row[3] == "0A" and int(row[1].rpartition(":")[2], 16) == port}


def unix_sockets() -> dict[str, str]:
    """The path of each bound Unix socket, by the name that its descriptors lead to."""
    return {f"socket:[{row[6]}]": " ".join(row[7:]) for row in _rows("unix") if row[7:] and row[7][0] != "@"}
