"""Which processes and ports are the service's own, now and when it was healthy."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeVar
from urllib.parse import urlsplit

import psutil

from mayday.config import Service
from mayday.rules.diagnosis.endpoints import is_local, product_named
from mayday.rules.value import Value
from mayday.state import PART_PREFIX, PART_VARIABLE
from mayday.tools import commands
from mayday.tools.probes import sockets
from mayday.tools.site import Site

SHARED_SECONDS = 10
Key = TypeVar("Key")


class Listener(Value):
    """The process behind a port. Its fields are empty where Mayday has no right to see it."""

    pid: int = 0
    name: str = ""
    command: str = ""
    from_root: bool = False  # it runs in the service's folder, or its command names that folder


class Listeners(Value):
    by_port: dict[int, Listener]
    by_socket_file: dict[str, Listener] = {}  # noqa: RUF012 (pydantic copies defaults)


def checked_ports(service: Service) -> set[int]:
    """The ports of this host that the checks ask."""
    ports = set()
    for check in service.check:
        address = urlsplit(check.url or f"//{check.tcp or ''}")
        if address.hostname and is_local(address.hostname):
            ports.add(address.port or (443 if address.scheme == "https" else 80))
        words = " ".join(check.command or ())
        ports |= {
            int(port) for port in re.findall(r"(?:-p ?|--port[= ]|(?:localhost|127\.0\.0\.1):)(\d{2,5})\b", words)
        }
    return ports


def is_mayday(process: psutil.Process) -> bool:
    """Mayday may be started in the service's folder, or by the service's own supervisor."""
    with contextlib.suppress(psutil.Error):
        return (
            process.pid == os.getpid() or process.name().startswith(PART_PREFIX) or PART_VARIABLE in process.environ()
        )
    return False


def program_name(process: psutil.Process) -> str:
    """Many programs add each process's role to its name, as in `gunicorn: worker`. This is the name without it."""
    return process.name().partition(": ")[0]


class _Look(NamedTuple):
    name: str
    words: list[str]
    folder: str
    is_mayday: bool


def _is_from_root(site: Site, words: list[str], folder: str) -> bool:
    root = f"{site.root}/"
    return len(site.root.parts) > 2 and (f"{folder}/".startswith(root) or any(root in f"{word}/" for word in words))


def _folder(process: psutil.Process) -> str:
    with contextlib.suppress(psutil.AccessDenied):
        return process.cwd()
    return ""


def runs_from_root(site: Site, process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return _is_from_root(site, process.cmdline(), _folder(process)) and not is_mayday(process)
    return False


@functools.lru_cache(1024)
def _look_at(pid: int, table_at: float) -> _Look | None:
    """Every service asks about every listener, so each is looked at once for each table of sockets."""
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        return _Look(program_name(process), process.cmdline(), _folder(process), is_mayday(process))
    return None


def _described(site: Site, table: sockets.Table, pids: Mapping[Key, int | None]) -> dict[Key, Listener]:
    def described(pid: int | None) -> Listener:
        if not pid or not (look := _look_at(pid, table.at)):
            return Listener()
        from_root = _is_from_root(site, look.words, look.folder) and not look.is_mayday
        return Listener(
            pid=pid, name=look.name, command=site.vault.redact(" ".join(look.words))[:300], from_root=from_root
        )

    by_pid = {pid: described(pid) for pid in set(pids.values())}
    return {key: by_pid[pid] for key, pid in pids.items()}


def listeners(site: Site) -> dict[int, Listener]:
    table = sockets.table()
    return _described(site, table, table.listeners)


def learn(site: Site) -> None:
    table = sockets.table(SHARED_SECONDS)
    by_port, by_file = _described(site, table, table.listeners), _described(site, table, table.socket_files)
    site.baselines.put("listeners", Listeners(by_port=by_port, by_socket_file=by_file))


def healthy_socket_files(site: Site) -> dict[str, Listener]:
    known = site.baselines.get("listeners", Listeners)
    return known.by_socket_file if known else {}


def own_socket_files(site: Site) -> dict[str, Listener]:
    """The Unix sockets on which the service's code listens behind a proxy. A program with a port is known by that."""
    with_port = {listener.name for listener in healthy_listeners(site).values() if listener.from_root}
    return {
        path: listener
        for path, listener in healthy_socket_files(site).items()
        if site.service.code and listener.from_root and listener.name not in with_port
        if not product_named(listener.name)
    }


def healthy_listeners(site: Site) -> dict[int, Listener]:
    known = site.baselines.get("listeners", Listeners)
    return known.by_port if known else {}


def own_ports(site: Site) -> set[int]:
    """Those that the checks ask, and those of the code behind a proxy. A web service's datastore is not among them."""
    healthy, service = healthy_listeners(site), site.service
    checked = checked_ports(service)
    # A check that runs a script shows no port, so whatever listens from the service's folder stands in for it.
    is_scripted = not checked and any(check.command for check in service.check)
    behind = {port for port, listener in healthy.items() if listener.from_root and (service.code or is_scripted)}
    is_web = any(check.url for check in service.check)
    return {port for port in checked | behind if not (is_web and port in healthy and product_named(healthy[port].name))}


def own_processes(site: Site, max_age: float = 0) -> list[psutil.Process]:
    """The processes that listen on its own ports, with their parents of the same name, and all their children."""
    table = sockets.table(max_age)
    found: dict[int, psutil.Process] = {}
    for pid in filter(None, (table.listeners.get(port) for port in own_ports(site))):
        with contextlib.suppress(psutil.Error, OSError):
            top = psutil.Process(pid)
            while (
                (parent := top.parent())
                and parent.pid > 1
                and program_name(parent) == program_name(top)
                and parent.pid != os.getpid()
                # A supervisor may be written in the service's language, and has other children too.
                and (os.getsid(parent.pid) == os.getsid(top.pid) or parent.cmdline() == top.cmdline())
            ):
                top = parent
            if top.pid != os.getpid():
                found |= {process.pid: process for process in (top, *top.children(recursive=True))}
    return [process for process in found.values() if not is_mayday(process)]


def started_since(site: Site, since: float) -> Iterator[psutil.Process]:
    """The service's processes that began after that time. Mayday's own commands and a person's shell are left out."""
    healthy = healthy_listeners(site)
    own = [*(healthy[port] for port in own_ports(site) if port in healthy), *own_socket_files(site).values()]
    known = {listener.command for listener in own} - {""}
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if process.create_time() < since - 1 or process.status() == psutil.STATUS_ZOMBIE:  # it rounds to a second
                continue
            is_known = site.vault.redact(" ".join(process.cmdline()))[:300] in known
            is_its = is_known or (runs_from_root(site, process) and not process.terminal())
            if is_its and not commands.is_ours(process.pid):
                yield process
