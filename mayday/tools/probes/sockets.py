"""Who listens on this host, read from the kernel's tables. Nothing here opens a connection."""

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

import psutil

from mayday.tools import commands

_LISTEN, _ACCEPTS = "0A", "00010000"
_lock = threading.Lock()
_shared_since: ContextVar[float | None] = ContextVar("shared_since", default=None)


class Table(NamedTuple):
    at: float  # by time.monotonic()
    listeners: dict[int, int | None]  # port -> process id, which is None without the right to see it
    connections: dict[int, set[tuple[str, int]]]  # process id -> the addresses that it has connected to
    socket_files: dict[str, int | None]  # the real path of each listening Unix socket -> process id


_latest, _verified_at = Table(-1e9, {}, {}, {}), -1e9


@contextlib.contextmanager
def shared_since(moment: float) -> Iterator[None]:
    """Within this block, a table that was read after that moment is fresh. So the probes of a diagnosis share one."""
    token = _shared_since.set(moment)
    try:
        yield
    finally:
        _shared_since.reset(token)


def table(max_age: float = 0) -> Table:
    """It reads every process's open files, so services that learn at the same time share one."""
    global _latest, _verified_at
    asked = _shared_since.get() or time.monotonic()
    with _lock:
        if _latest.at < asked - max_age:
            _latest = _read()
        elif max(_latest.at, _verified_at) < asked:
            _verified_at = time.monotonic()
            _latest = _read() if _is_outdated(_latest) else _latest
        return _latest


def _is_outdated(old: Table) -> bool:
    """A socket has opened or closed since, or a restart has given one to another process."""
    holders = filter(None, {*old.listeners.values(), *old.socket_files.values()})
    is_same = old.listeners.keys() == backlogs().keys() and old.socket_files.keys() == socket_files()
    return not (is_same and all(map(commands.birth, holders)))  # a process that is not yet collected has no birth


def _read() -> Table:
    at, every, listening = time.monotonic(), psutil.net_connections("all"), socket_files()
    sockets = [each for each in every if each.family != socket.AF_UNIX]
    bound = {os.path.realpath(str(each.laddr)): each.pid for each in every if str(each.laddr).startswith("/")}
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
    return Table(at, listeners, connections, {path: bound.get(path) for path in listening})


def socket_files() -> set[str]:
    """The real path of each Unix socket that accepts connections, which psutil does not tell from the others."""
    rows = (line.split(None, 7) for line in os.fsdecode(Path("/proc/net/unix").read_bytes()).splitlines()[1:])
    return {os.path.realpath(row[7]) for row in rows if row[7:] and row[3] == _ACCEPTS and row[7].startswith("/")}


def backlogs() -> dict[int, int]:
    """Each listening port, with the number of connections that it has yet to accept, which psutil lacks."""
    found: dict[int, int] = {}
    for name in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            lines = Path("/proc/net", name).read_text().splitlines()[1:]  # a busy host has many thousands
            for row in (line.split() for line in lines if f" {_LISTEN} " in line):
                if row[3] == _LISTEN:
                    port = int(row[1].rpartition(":")[2], 16)
                    found[port] = found.get(port, 0) + int(row[4].partition(":")[2], 16)
    return found
