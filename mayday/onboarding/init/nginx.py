"""Reads a running nginx: how it was started, where it logs, and where it sends a URL."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import crossplane  # type: ignore[import-untyped]

from mayday.onboarding.init.pages import port_of

STOCK_FILE = Path("/etc/nginx/nginx.conf")
_PASSES = ("proxy_pass", "fastcgi_pass", "uwsgi_pass", "scgi_pass")
Directive = dict[str, Any]


@dataclass(frozen=True)
class Nginx:
    command: tuple[str, ...]  # starts it as a daemon
    main_file: Path
    prefix: Path


@dataclass(frozen=True)
class Route:
    """What nginx does with one URL."""

    upstreams: tuple[str, ...] = ()  # "host:port", or the path of a Unix socket
    error_log: Path | None = None
    site_file: Path | None = None  # holds the `server` block


def started_as(title: str, program: str, folder: Path) -> Nginx | None:
    """Reads the master's title, in which nginx has joined its arguments with spaces."""
    if not title.startswith("nginx: master process"):
        return None
    options = dict(re.findall(r" -([pcge]) (.+?)(?= -[pcgeq](?: |$)|$)", title.strip()))
    if "p" in options:
        options["p"] = f"{folder / options['p']}/"
    options["g"] = re.sub(r"\bdaemon\s+\w+\s*;", "", options.get("g", "")).strip()
    words = [word for flag, value in options.items() if value for word in (f"-{flag}", value)]
    prefix = Path(options.get("p", STOCK_FILE.parent))
    return Nginx((program, *words), prefix / options.get("c", STOCK_FILE), prefix)


def _named(block: list[Directive], *names: str) -> Iterator[Directive]:
    return (each for each in block if each["directive"] in names)


def _words(block: list[Directive], *names: str) -> list[str]:
    return [word for each in _named(block, *names) for word in each["args"]]


def _location(server: list[Directive], path: str) -> list[Directive]:
    """The longest prefix that matches. If that passes nothing on, `try_files` usually leads to one that does."""
    passing = [each for each in _named(server, "location") if _words(each["block"], *_PASSES)]
    prefixes = [each for each in passing if path.startswith(each["args"][-1])]
    others = [each for each in passing if not each["args"][-1].startswith("/")]
    best = max(prefixes, key=lambda each: len(each["args"][-1]), default=others[0] if others else None)
    return best["block"] if best else []


def _addresses(http: list[Directive], target: str, prefix: Path) -> Iterator[str]:
    target = re.sub(r"^\w+://", "", target)
    group = [each for each in _named(http, "upstream") if each["args"] == [target.partition("/")[0]]]
    for address in [each["args"][0] for each in _named(group[0]["block"], "server")] if group else [target]:
        yield str(prefix / address.split(":")[1]) if address.startswith("unix:") else re.split(r"[/$]", address)[0]


def route(nginx: Nginx, url: str) -> Route:
    """Returns an empty route if the configuration cannot be read, or has no server for the URL."""
    if not os.access(nginx.main_file, os.R_OK):
        return Route()
    top = crossplane.parse(str(nginx.main_file), combine=True, check_ctx=False, check_args=False)["config"][0]["parsed"]
    http = [each for block in _named(top, "http") for each in block["block"]]
    port, parts = str(port_of(url)), urlsplit(url)
    servers = [
        each
        for each in _named(http, "server")
        if port in [word.rpartition(":")[2] for word in _words(each["block"], "listen") or ["80"]]
    ]
    if not servers:
        return Route()
    server = max(
        servers,
        key=lambda each: (
            parts.hostname in _words(each["block"], "server_name"),
            "default_server" in _words(each["block"], "listen"),
        ),
    )
    targets = _words(_location(server["block"], parts.path or "/"), *_PASSES)
    logs = [each["args"][0] for block in (server["block"], http, top) for each in _named(block, "error_log")]
    is_file = logs and not re.match(r"stderr$|syslog:|memory:|/dev/", logs[0])
    return Route(
        upstreams=tuple(_addresses(http, targets[0], nginx.prefix)) if targets else (),
        error_log=nginx.prefix / logs[0] if is_file else None,
        site_file=Path(server["file"]),
    )
