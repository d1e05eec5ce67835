"""Finds what runs a live process: a Compose project, a supervisor program or a systemd unit."""

import configparser
import contextlib
import glob
import itertools
import json
import os
import re
import shutil
from pathlib import Path

import psutil

from mayday.onboarding.init import runners
from mayday.onboarding.init.runners import SAFE_NAME, Runner
from mayday.onboarding.init.running import Running, runs_from
from mayday.rules.host.kinship import PORT_FORWARDERS
from mayday.tools import commands

ANSWER_SECONDS = 10
_LABEL = "com.docker.compose."


def manager_of(running: Running, root: Path, port: int) -> Runner | None:
    with contextlib.suppress(psutil.Error):
        process = running.process
        if running.name.startswith(PORT_FORWARDERS):
            return compose_publishing(_forwarded_port(process) or port, root)
        if container := re.search(r"(?:docker|libpod)[-/]([0-9a-f]{64})", _foreign_cgroup(process)):
            return compose_of(container[1], root)
        alone = runners.for_nginx(running.as_nginx.command) if running.as_nginx else None
        return _supervisor(process, root) or _systemd(running, root) or alone
    return None


def _forwarded_port(process: psutil.Process) -> int | None:
    """Behind a proxy, the container's port is not the URL's."""
    found = re.search(r"-host-port (\d+)", " ".join(process.cmdline()))
    return int(found[1]) if found else None


def cgroup(pid: int) -> str:
    with contextlib.suppress(OSError):
        paths = dict(line.split(":", 2)[1:] for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines())
        return paths.get("name=systemd") or paths.get("", "")
    return ""


def _foreign_cgroup(process: psutil.Process) -> str:
    """A unit or a container that holds Mayday too is not the service's own."""
    found = cgroup(process.pid)
    return "" if found == cgroup(os.getpid()) else found


def _is_launcher(first: psutil.Process, process: psutil.Process, root: Path) -> bool:
    """A service that was started by hand descends from sshd or cron, and restarting those would not reload it."""
    return first == process or runs_from(root, first)


def _systemd(running: Running, root: Path) -> Runner | None:
    group = _foreign_cgroup(running.process)
    unit = re.search(rf"/({SAFE_NAME}\.service)$", group)
    if not unit or unit[1].startswith("user@"):
        return None
    first = [running.process, *(each for each in running.process.parents() if cgroup(each.pid) == group)][-1]
    if not _is_launcher(first, running.process, root) or unit[1] in ("ssh.service", "sshd.service", "cron.service"):
        return None
    return runners.for_systemd(unit[1], of_user="/user@" in group, reloads=running.as_nginx is not None)


def _supervisor(process: psutil.Process, root: Path) -> Runner | None:
    line = [process, *process.parents()]
    for first, parent in itertools.pairwise(line):
        words = parent.cmdline()
        if any(os.path.basename(word) == "supervisord" for word in words[:2]) and _is_launcher(first, process, root):
            return _program(first, parent)
    return None


def _listed_as(pid: int, file: Path) -> tuple[str, str]:
    """Asks supervisor for a process's name and group. A program that sets its own title wipes its variables."""
    if not (shutil.which("supervisorctl") and file.is_file()):
        return "", ""
    listed = commands.run(["supervisorctl", "-c", str(file), "status"], file.parent, ANSWER_SECONDS).output
    found = re.search(rf"(?m)^(?:([^\s:]+):)?(\S+) +\w+ +pid {pid},", listed)
    return (found[2], found[1] or found[2]) if found else ("", "")


def _program(process: psutil.Process, supervisord: psutil.Process) -> Runner | None:
    given = re.search(r"\0(?:-c|--configuration)[\0=]?([^\0]+)", "\0".join(supervisord.cmdline()))
    file = Path(supervisord.cwd(), given[1]) if given else Path("/etc/supervisor/supervisord.conf")
    environment = process.environ()
    name, group = environment.get("SUPERVISOR_PROCESS_NAME", ""), environment.get("SUPERVISOR_GROUP_NAME", "")
    if not name:
        name, group = _listed_as(process.pid, file)
    if not (re.fullmatch(SAFE_NAME, name) and re.fullmatch(SAFE_NAME, group)):
        return None
    settings = configparser.RawConfigParser(strict=False, inline_comment_prefixes=(";",))
    with contextlib.suppress(configparser.Error, UnicodeError):
        settings.read(file)
        for pattern in settings.get("include", "files", fallback="").replace("%(here)s/", "").split():
            settings.read(file.parent / each for each in glob.glob(pattern, root_dir=file.parent))
    is_numbered = name != group and not settings.has_section(f"group:{group}")
    target = name if name == group else f"{group}:{'*' if is_numbered else name}"
    address = environment.get("SUPERVISOR_SERVER_URL")
    server = ("-c", str(file)) if settings.has_section("supervisorctl") else ("-s", address) if address else ()
    program = group if is_numbered else name
    held = [each.path for each in supervisord.open_files()]
    logs = [re.sub(r"---(\w+)-\w+\.log$", r"---\1-*.log", path) for path in held if f"/{name}-std" in path]
    for key in ("stdout_logfile", "stderr_logfile"):
        written = settings.get(f"program:{program}", key, fallback="").replace("%(program_name)s", program)
        tail = re.sub(r"%\(\w+\)\d*\w", "*", written.removeprefix("%(here)s"))
        logs += [path for path in held if tail and Path(path).match(tail.lstrip("/"))]
    reload = ("supervisorctl", *server, "restart", target)
    return Runner(f"the supervisor program {target}", reload, log_files=tuple(logs))


def _docker(root: Path, *words: str) -> str:
    done = commands.run(["docker", *words], root, ANSWER_SECONDS) if shutil.which("docker") else None
    return done.output if done and not done.failure else ""


def compose_publishing(port: int, root: Path) -> Runner | None:
    """Docker's own `publish` filter has matched the container's side of a mapping too, so the ports are read here."""
    for line in _docker(root, "ps", "--format", "{{.ID}} {{.Ports}}").splitlines():
        if found := re.match(rf"([0-9a-f]+) .*:{port}->", line):
            return compose_of(found[1], root)
    return None


def compose_of(container: str, root: Path) -> Runner | None:
    """Compose labels each container with the project, the files and the environment files that started it."""
    try:
        labels = json.loads(_docker(root, "inspect", "--format", "{{json .Config.Labels}}", container)) or {}
        project, service, folder, files = (
            labels[_LABEL + key] for key in ("project", "service", "project.working_dir", "project.config_files")
        )
    except (ValueError, KeyError):
        return None
    if not (re.fullmatch(SAFE_NAME, project) and re.fullmatch(SAFE_NAME, service)):
        return None
    paths = [Path(folder, name) for name in files.split(",")]
    options = ["--project-name", project, "--project-directory", folder]
    options += [word for path in paths for word in ("--file", str(path))]
    for name in filter(None, labels.get(f"{_LABEL}project.environment_file", "").split(",")):
        options += ["--env-file", name]
    return runners.for_compose(service, paths, options)
