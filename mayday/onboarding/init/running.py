"""Finds the process that serves a URL, behind its proxy if it has one. It reads only what the kernel shows."""

import contextlib
import os
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from mayday.onboarding.init import nginx
from mayday.onboarding.init.pages import port_of
from mayday.rules.diagnosis.endpoints import is_local, product_named
from mayday.tools.probes import sockets
from mayday.tools.probes.processes import program_name

PROXIES = frozenset({"nginx", "caddy", "haproxy", "apache2", "httpd", "traefik", "lighttpd", "varnishd"})


@dataclass(frozen=True)
class Running:
    process: psutil.Process  # the master, where it has workers
    name: str
    user: str
    folder: Path
    logs: tuple[Path, ...]
    proxy: str = ""  # the program in front of it
    as_nginx: nginx.Nginx | None = None  # set if the service is an nginx itself
    site_file: Path | None = None  # the proxy's file for this service

    @property
    def description(self) -> str:
        behind = f", behind {self.proxy}" if self.proxy else ""
        return f"{self.name} (process {self.process.pid}), as {self.user} in {self.folder}{behind}"


def is_this_host(host: str) -> bool:
    if is_local(host):
        return True
    own = {each.address for addresses in psutil.net_if_addrs().values() for each in addresses}
    try:
        found = {str(each[4][0]) for each in socket.getaddrinfo(host, None)}
    except (OSError, UnicodeError):
        return False
    return any(address in own or is_local(address) for address in found)


def is_hidden(url: str) -> bool:
    """Whether the URL is this host's, and yet shows no process. That is so for a port that Docker publishes."""
    return is_this_host(urlsplit(url).hostname or "") and not sockets.table().listeners.get(port_of(url))


def runs_from(root: Path, process: psutil.Process) -> bool:
    inside = f"{root.resolve()}/"
    with contextlib.suppress(psutil.Error):
        return any(inside in f"{word}/" for word in process.cmdline()) or f"{process.cwd()}/".startswith(inside)
    return False


def _master(pid: int) -> psutil.Process:
    """A worker is a fork of its master, so the two run the same program and hold the same listening socket."""
    process = psutil.Process(pid)
    held = {each.laddr for each in process.net_connections("all") if each.laddr}
    while (parent := process.parent()) and parent.pid > 1 and program_name(parent) == program_name(process):
        if not held & {each.laddr for each in parent.net_connections("all")}:
            break
        process = parent
    return process


def _listeners() -> dict[str, int]:
    """The process behind each TCP port and Unix socket. With socket activation, systemd holds the socket too."""
    found = {}
    for each in psutil.net_connections("all"):
        if each.laddr and each.pid and each.pid not in (1, os.getpid()):
            if each.family == socket.AF_UNIX:
                found[os.path.realpath(str(each.laddr))] = each.pid
            elif each.status == psutil.CONN_LISTEN:
                found[str(each.laddr.port)] = each.pid
    return found


def _log_files(process: psutil.Process) -> Iterator[Path]:
    """The files that its output goes to, and the logs that it holds open."""
    for each in (process, *process.children()[:1]):
        with contextlib.suppress(psutil.Error):
            for file in each.open_files():
                if file.mode != "r" and (file.fd in (1, 2) or file.path.endswith(".log")):
                    yield Path(file.path)


def _upstream(root: Path, route: nginx.Route, listeners: dict[str, int], front: psutil.Process) -> int | None:
    for address in route.upstreams:
        host, _, port = address.rpartition(":")
        key = os.path.realpath(address) if address.startswith("/") else port if is_local(host.strip("[]")) else ""
        if key in listeners:
            return listeners[key]
    # Only nginx's files are read. Behind another proxy, the service is the one server that runs from its folder.
    masters = set()
    for pid in () if route.site_file else set(listeners.values()):
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(pid)
            if runs_from(root, process) and not product_named(process.name()) and process.name() != "supervisord":
                masters.add(_master(pid).pid)
    masters.discard(front.pid)
    return masters.pop() if len(masters) == 1 else None


def _find(root: Path, url: str) -> Running | None:
    listeners = _listeners()
    if not (pid := listeners.get(str(port_of(url)))):
        return None
    front = process = _master(pid)
    started = nginx.started_as(" ".join(front.cmdline()), front.exe().removesuffix(" (deleted)"), Path(front.cwd()))
    route = nginx.route(started, url) if started else nginx.Route()
    is_its_own = started is not None and started.main_file.resolve().is_relative_to(root.resolve())
    if front.name() in PROXIES:
        behind = _upstream(root, route, listeners, front)
        if behind and (not is_its_own or runs_from(root, _master(behind))):
            process = _master(behind)
        elif not (is_its_own or runs_from(root, front)) and (route.upstreams or not route.site_file):
            return None  # restarting a proxy that others share would not reload the service
    logs = [*(() if started and process is front else _log_files(process)), *filter(None, [route.error_log])]
    return Running(
        process=process,
        name=program_name(process),
        user=process.username(),
        folder=Path(process.cwd()),
        logs=tuple(dict.fromkeys(logs)),
        proxy="" if process is front else front.name(),
        as_nginx=started if process is front else None,
        site_file=route.site_file,
    )


def find(root: Path, url: str) -> Running | None:
    """Returns None if the URL is another host's, nothing listens, or this user may not look at the process."""
    with contextlib.suppress(psutil.Error):
        return _find(root, url) if is_this_host(urlsplit(url).hostname or "") else None
    return None
