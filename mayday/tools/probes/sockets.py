"""Who listens on this host, read from the kernel's tables. Nothing here opens a connection."""

import contextlib
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

_LISTEN = "0A"
_lock = threading.Lock()


class Table(NamedTuple):
    at: float  # by time.monotonic()
    listeners: dict[int, int | None]  # port -> process id, which is None without the right to see it
    connections: dict[int, set[tuple[str, int]]]  # process id -> the addresses that it has connected to


_latest = Table(-1e9, {}, {})


def table(max_age: float = 0) -> Table:
    """It reads every process's open files, so services that learn at the same time share one."""
    global _latest
    asked = time.monotonic()
    with _lock:
        if _latest.at < asked - max_age or (max_age and _latest.listeners.keys() != backlogs().keys()):
            _latest = _read()
        return _latest


def _read() -> Table:
    at, sockets = time.monotonic(), psutil.net_connections("tcp")
    listeners = {each.laddr.port: each.pid for each in sockets if each.status == psutil.CONN_LISTEN and each.laddr}
    connections: dict[int, set[tuple[str, int]]] = {}
    for each in sockets:
        if (
            each.status == psutil.CONN_ESTABLISHED
            and each.pid
            and each.laddr
            and each.raddr
            and each.laddr.port not in listeners
        ):
            connections.setdefault(each.pid, set()).add((each.raddr.ip.removeprefix("::ffff:"), each.raddr.port))
    return Table(at, listeners, connections)


def backlogs() -> dict[int, int]:
    """Each listening port, with the number of connections that it has yet to accept, which psutil lacks."""
    found: dict[int, int] = {}
    for name in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            for row in map(str.split, Path("/proc/net", name).read_text().splitlines()[1:]):
                if row[3] == _LISTEN:
                    port = int(row[1].rpartition(":")[2], 16)
                    found[port] = found.get(port, 0) + int(row[4].partition(":")[2], 16)
    return found
