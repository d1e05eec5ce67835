"""The reload and the logs for each kind of runner, and a guess at the runner from a service's files."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import yaml  # type: ignore[import-untyped]

from mayday.rules.text.encoding import Text, decode

UNITS = Path("/etc/systemd/system")
READ_BYTES = 256 << 10
_COMPOSE = re.compile(r"(docker-)?compose(\..+)?\.ya?ml")
SAFE_NAME = r"\w[\w.@-]*"  # never an option


@dataclass(frozen=True)
class Runner:
    name: str
    reload: tuple[str, ...]
    log_command: tuple[str, ...] = ()
    log_files: tuple[str, ...] = ()
    doubt: str = ""  # why `reload` is only a guess, and is written as a comment
    settle: str = ""  # where the default is too short


def _read(path: Path) -> str:
    with contextlib.suppress(OSError), path.open("rb") as file:
        if text := Text.of(file.read(READ_BYTES)):
            return decode(b"".join(text.lines)).replace("\r\n", "\n")
    return ""


def _builds(service: str, files: Sequence[Path]) -> bool:
    for path in files:
        with contextlib.suppress(yaml.YAMLError, LookupError, TypeError, RecursionError):
            if "build" in yaml.load(_read(path), yaml.BaseLoader)["services"][service]:
                return True
    return False


def for_compose(service: str | None, files: Sequence[Path], options: Sequence[str] = ()) -> Runner:
    """`restart` would not read .env again, and a plain `up` would not notice a mounted file."""
    compose, only = ("docker", "compose", *options), [service] if service else []
    build = ["--build"] if service and _builds(service, files) else []
    reload = (*compose, "up", "--detach", "--force-recreate", *build, *(only and ["--no-deps", *only]))
    logs = (*compose, "logs", "--no-color", "--no-log-prefix", "--timestamps", "--tail", "200", *only)
    return Runner(f"the Compose service {service}" if service else "Docker Compose", reload, logs, settle="20s")


def for_systemd(unit: str, of_user: bool = False, reloads: bool = False) -> Runner:
    """Only a restart reads the unit's EnvironmentFile again. `reset-failed` clears systemd's limit on starts."""
    systemctl = "systemctl --user" if of_user else "systemctl"
    script = f"{systemctl} reset-failed {unit}; {systemctl} {'reload-or-restart' if reloads else 'restart'} {unit}"
    which = "--user-unit" if of_user else "--unit"
    logs = ("journalctl", which, unit, "--lines", "200", "--output", "short-precise", "--no-pager")
    return Runner(f"the systemd unit {unit}", ("sh", "-c", script), logs)


def for_nginx(start: Sequence[str]) -> Runner:
    """`-s reload` fails when no master is running, and nginx is then started."""
    return Runner("nginx", ("sh", "-c", f"{shlex.join(start)} -s reload || {shlex.join(start)}"))


def _programs(root: Path, path: PurePosixPath) -> list[str]:
    is_ini = path.suffix in (".conf", ".ini")
    return re.findall(rf"(?m)^\[program:({SAFE_NAME})\]", _read(root / path)) if is_ini else []


def has_compose_file(files: list[PurePosixPath]) -> bool:
    return any(_COMPOSE.fullmatch(path.name) for path in files)


def launchers(root: Path, files: list[PurePosixPath]) -> list[PurePosixPath]:
    return [path for path in files if _COMPOSE.fullmatch(path.name) or _programs(root, path)]


def recognise(root: Path, files: list[PurePosixPath], port: int, units: Path = UNITS) -> Runner | None:
    """Finds the runner, trying the outermost first. An nginx inside a container is not reloaded from the host."""
    for found in (_compose(root, files, port), _systemd(root, files, port, units), _supervisor(root, files)):
        if runner := next(found, None):
            return runner
    return _nginx(root) if PurePosixPath("nginx.conf") in files or PurePosixPath("conf/nginx.conf") in files else None


def _publisher(text: str, port: int) -> str | None:
    """Finds the one container behind the URL, so that a reload does not restart the database too."""
    with contextlib.suppress(yaml.YAMLError, AttributeError, LookupError, TypeError, RecursionError):
        services = yaml.load(text, yaml.BaseLoader)["services"]
        for name, service in services.items():
            ports = service.get("ports", ())
            on_host = (
                each.get("published", "") if isinstance(each, dict) else each.rpartition(":")[0] for each in ports
            )
            published = any(re.search(rf"(^|[:-]){port}\}}?$", each) for each in on_host)
            if (published or len(services) == 1) and re.fullmatch(SAFE_NAME, name):
                return str(name)
    return None


def _compose(root: Path, files: list[PurePosixPath], port: int) -> Iterator[Runner]:
    for path in files:
        if re.fullmatch(r"(docker-)?compose\.ya?ml", str(path)):
            only = _publisher(_read(root / path), port)
            doubt = f"No container publishes port {port}. Add `--no-deps NAME`, or every trial recreates them all."
            yield replace(for_compose(only, [root / path]), doubt="" if only else doubt)


def _systemd(root: Path, files: list[PurePosixPath], port: int, units: Path) -> Iterator[Runner]:
    works_here = rf"(?m)^WorkingDirectory=-?{re.escape(str(root))}/?\s*$"
    installed = [path for path in sorted(units.glob("*.service")) if re.search(works_here, _read(path))]
    shipped = [root / path for path in files if path.suffix == ".service"]
    servers: dict[str, str] = {}
    for path in installed + shipped:
        text = _read(path)
        ours = re.search(r"\bmayday(\s+(up|worker)|\.service)\b", f"{path.name} {text}")
        job = re.search(r"(?m)^Type=oneshot", text) or path.with_suffix(".timer").exists()
        if "[Service]" in text and re.fullmatch(SAFE_NAME, path.name) and "@." not in path.name and not (ours or job):
            servers.setdefault(path.name, text)
    names = [name for name, text in servers.items() if re.search(rf"\b{port}\b", text)] or sorted(servers, key=len)
    if names:
        doubt = f"Name the unit that serves the URL: {', '.join(names)}." if names[1:] else ""
        yield replace(for_systemd(names[0], reloads="bin/nginx" in servers[names[0]]), doubt=doubt)


def _supervisor(root: Path, files: list[PurePosixPath]) -> Iterator[Runner]:
    for path in files:
        if programs := _programs(root, path):
            text = _read(root / path)
            own_server = ("-c", f"./{path}") if "[supervisorctl]" in text else ()
            logs = re.findall(r"(?m)^std(?:out|err)_logfile\s*=\s*(/(?!dev/)[\w./-]+)\s*$", text)
            reload = ("supervisorctl", *own_server, "restart", *(_in_supervisor(name, text) for name in programs))
            doubt = "Keep only the program that serves the URL." if programs[1:] else ""
            yield Runner("supervisor", reload, log_files=tuple(logs), doubt=doubt)


def _in_supervisor(program: str, text: str) -> str:
    """Returns the name by which supervisorctl knows a program."""
    for group, members in re.findall(rf"(?m)^\[group:({SAFE_NAME})\][^\[]*?^programs\s*=(.*)", text):
        if program in re.split(r"[\s,]+", members):
            return f"{group}:{program}"
    is_numbered = re.search(rf"(?m)^\[program:{re.escape(program)}\][^\[]*?^process_name\s*=.*process_num", text)
    return f"{program}:*" if is_numbered else program


def _nginx(root: Path) -> Runner:
    main = "nginx.conf" if (root / "nginx.conf").exists() else "conf/nginx.conf"
    program = "nginx" if shutil.which("nginx") or not os.path.exists("/usr/sbin/nginx") else "/usr/sbin/nginx"
    place = () if root == Path("/etc/nginx") else ("-p", f"{root}/", "-c", main)
    logs = re.findall(r"(?m)^\s*error_log\s+(?!/dev/|stderr\b)([\w./-]+)[\s;]", _read(root / main))
    return replace(for_nginx((program, *place)), log_files=tuple(logs))
