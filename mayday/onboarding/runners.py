"""Recognising what runs a service: Compose, systemd, supervisor or nginx."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import yaml  # type: ignore[import-untyped]

from mayday.rules.text.encoding import Text, decode

UNITS = Path("/etc/systemd/system")
READ_BYTES = 256 << 10
_COMPOSE = re.compile(r"(docker-)?compose(\..+)?\.ya?ml")
_SAFE_NAME = r"\w[\w.@-]*"  # never an option


@dataclass(frozen=True)
class Runner:
    name: str
    reload: tuple[str, ...]
    log_command: tuple[str, ...] = ()
    log_files: tuple[str, ...] = ()
    doubt: str = ""  # why `reload` is only a guess, and is written as a comment


def _read(path: Path) -> str:
    with contextlib.suppress(OSError), path.open("rb") as file:
        if text := Text.of(file.read(READ_BYTES)):
            return decode(b"".join(text.lines)).replace("\r\n", "\n")
    return ""


def _programs(root: Path, path: PurePosixPath) -> list[str]:
    is_ini = path.suffix in (".conf", ".ini")
    return re.findall(rf"(?m)^\[program:({_SAFE_NAME})\]", _read(root / path)) if is_ini else []


def launchers(root: Path, files: list[PurePosixPath]) -> list[PurePosixPath]:
    return [path for path in files if _COMPOSE.fullmatch(path.name) or _programs(root, path)]


def recognise(root: Path, files: list[PurePosixPath], port: int, units: Path = UNITS) -> Runner | None:
    """Finds the runner, trying the outermost first. An nginx inside a container is not reloaded from the host."""
    for found in (_compose(root, files, port), _systemd(root, files, port, units), _supervisor(root, files)):
        if runner := next(found, None):
            return runner
    return _nginx(root) if PurePosixPath("nginx.conf") in files or PurePosixPath("conf/nginx.conf") in files else None


def _publisher(text: str, port: int) -> tuple[str, ...]:
    """Finds the one container behind the URL, so that a reload does not restart the database too."""
    with contextlib.suppress(yaml.YAMLError, AttributeError, LookupError, TypeError, RecursionError):
        services = yaml.load(text, yaml.BaseLoader)["services"]
        for name, service in services.items():
            ports = service.get("ports", ())
            on_host = (
                each.get("published", "") if isinstance(each, dict) else each.rpartition(":")[0] for each in ports
            )
            published = any(re.search(rf"(^|[:-]){port}\}}?$", each) for each in on_host)
            if (published or len(services) == 1) and re.fullmatch(_SAFE_NAME, name):
                return (name,)
    return ()


def _compose(root: Path, files: list[PurePosixPath], port: int) -> Iterator[Runner]:
    for path in files:
        if re.fullmatch(r"(docker-)?compose\.ya?ml", str(path)):
            only = _publisher(_read(root / path), port)
            # `restart` would not read .env again, and a plain `up` would not notice a mounted file.
            reload = ("docker", "compose", "up", "--detach", "--force-recreate", *(only and ("--no-deps", *only)))
            logs = (
                "docker",
                "compose",
                "logs",
                "--no-color",
                "--no-log-prefix",
                "--timestamps",
                "--tail",
                "200",
                *only,
            )
            doubt = f"No container publishes port {port}. Add `--no-deps NAME`, or every trial recreates them all."
            yield Runner("Docker Compose", reload, logs, doubt="" if only else doubt)


def _systemd(root: Path, files: list[PurePosixPath], port: int, units: Path) -> Iterator[Runner]:
    works_here = rf"(?m)^WorkingDirectory=-?{re.escape(str(root))}/?\s*$"
    installed = [path for path in sorted(units.glob("*.service")) if re.search(works_here, _read(path))]
    shipped = [root / path for path in files if path.suffix == ".service"]
    servers: dict[str, str] = {}
    for path in installed + shipped:
        text = _read(path)
        ours = re.search(r"\bmayday(\s+(up|worker)|\.service)\b", f"{path.name} {text}")
        job = re.search(r"(?m)^Type=oneshot", text) or path.with_suffix(".timer").exists()
        if "[Service]" in text and re.fullmatch(_SAFE_NAME, path.name) and "@." not in path.name and not (ours or job):
            servers.setdefault(path.name, text)
    names = [name for name, text in servers.items() if re.search(rf"\b{port}\b", text)] or sorted(servers, key=len)
    if names:
        logs = ("journalctl", "--unit", names[0], "--lines", "200", "--output", "short-precise", "--no-pager")
        doubt = f"Name the unit that serves the URL: {', '.join(names)}." if names[1:] else ""
        yield Runner("systemd", ("systemctl", "reload-or-restart", names[0]), logs, doubt=doubt)


def _supervisor(root: Path, files: list[PurePosixPath]) -> Iterator[Runner]:
    for path in files:
        if programs := _programs(root, path):
            text = _read(root / path)
            own_server = ("-c", f"./{path}") if "[supervisorctl]" in text else ()
            logs = re.findall(r"(?m)^std(?:out|err)_logfile\s*=\s*(/(?!dev/)[\w./-]+)\s*$", text)
            yield Runner("supervisor", ("supervisorctl", *own_server, "restart", *programs), log_files=tuple(logs))


def _nginx(root: Path) -> Runner:
    main = "nginx.conf" if (root / "nginx.conf").exists() else "conf/nginx.conf"
    program = "nginx" if shutil.which("nginx") or not os.path.exists("/usr/sbin/nginx") else "/usr/sbin/nginx"
    place = () if root == Path("/etc/nginx") else ("-p", f"{root}/", "-c", main)
    logs = re.findall(r"(?m)^\s*error_log\s+(?!/dev/|stderr\b)([\w./-]+)[\s;]", _read(root / main))
    return Runner("nginx", (program, *place, "-s", "reload"), log_files=tuple(logs))
