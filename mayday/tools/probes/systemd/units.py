"""Which units run the service, and what their files held when it was healthy."""

import contextlib
import os
import re
import stat
from collections.abc import Sequence
from pathlib import Path

import psutil

from mayday.disk import write_durably
from mayday.rules.diagnosis.units import STARTING_VERBS, Unit, calls_in
from mayday.rules.value import Value
from mayday.tools.probes import processes
from mayday.tools.probes.systemd import systemctl
from mayday.tools.site import Site

MOST_UNITS = 4
LARGEST_FILE = 256 << 10


class Version(Value):
    digest: str  # it names the copy that Mayday keeps
    mode: int
    owner: tuple[int, int]


class HealthyUnit(Value):
    run: str
    files: dict[str, Version]


class HealthyUnits(Value):
    boot: str = ""
    by_name: dict[str, HealthyUnit] = {}  # noqa: RUF012 (pydantic copies defaults)


def healthy(site: Site) -> HealthyUnits:
    return site.baselines.get("units", HealthyUnits) or HealthyUnits()


def boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _running_it(site: Site) -> list[str]:
    """The units whose main process is the service's. One that only started it, such as cron or sshd, is not its own."""
    own = processes.own_processes(site, processes.SHARED_SECONDS)
    found = []
    for name in dict.fromkeys(filter(None, (systemctl.unit_of(process.pid) for process in own))):
        with contextlib.suppress(OSError, psutil.Error):
            main = systemctl.show(name).main_pid
            if main and (main in {each.pid for each in own} or processes.runs_from_root(site, psutil.Process(main))):
                found.append(name)
    return found


def names(site: Site) -> list[str]:
    """The service's units: those that ran it, and those that its reload starts. Mayday's own is never one."""
    if not systemctl.is_running():
        return []
    declared = [call.unit for call in calls_in(site.service.reload or ()) if call.verb in (*STARTING_VERBS, "reload")]
    every = dict.fromkeys([*healthy(site).by_name, *declared, *_running_it(site)])
    return [name for name in every if name != systemctl.unit_of(os.getpid())][:MOST_UNITS]


def version(site: Site, path: str) -> Version | None:
    """Keeps a copy of a unit's file. Returns None if there is no such file."""
    try:
        with open(path, "rb") as file:
            data, info = file.read(LARGEST_FILE + 1), os.fstat(file.fileno())
    except FileNotFoundError:
        return None
    if len(data) > LARGEST_FILE:
        raise OSError(f"{path} is too large for a unit's file")
    # A line may set several variables, and the vault knows a secret by the key at the start of a line.
    site.vault.learn_file(path, data + b"\n" + b"\n".join(re.findall(rb'[\s"=](\w+=[^\s"]+)', data)), "config")
    copy = site.home / "units" / site.blobs.digest(data)
    if site.writable and not copy.exists():
        copy.parent.mkdir(mode=0o700, exist_ok=True)
        write_durably(copy, data)
    return Version(digest=copy.name, mode=stat.S_IMODE(info.st_mode), owner=(info.st_uid, info.st_gid))


def content(site: Site, kept: Version | None) -> bytes:
    return (site.home / "units" / kept.digest).read_bytes() if kept else b""


def learn(site: Site) -> None:
    """A unit's files count as healthy only once a run that began with them has passed the checks."""
    before, found = healthy(site).by_name, {}
    for name in names(site):
        with contextlib.suppress(OSError):
            unit, known = systemctl.show(name), before.get(name)
            if unit.state != "active":
                continue
            if known and (known.run == unit.run or unit.needs_daemon_reload):
                found[name] = known
            elif not unit.needs_daemon_reload:
                files = {path: kept for path in unit.files if (kept := version(site, path))}
                found[name] = HealthyUnit(run=unit.run, files=files)
    if found or before:
        site.baselines.put("units", HealthyUnits(boot=boot(), by_name=found))


def changed_files(site: Site, unit: Unit) -> dict[str, tuple[Version | None, Version | None]]:
    """Each file that differs from when the service was healthy, with its version then and now."""
    known, found = healthy(site).by_name.get(unit.name), {}
    for path in sorted({*known.files, *unit.files}) if known and unit.load != "masked" else ():
        with contextlib.suppress(OSError):
            if known and (pair := (known.files.get(path), version(site, path)))[0] != pair[1]:
                found[path] = pair
    return found


def prepared(site: Site, command: Sequence[str], written: Sequence[str] = ()) -> Sequence[str]:
    """Readies systemd for a declared command that starts a unit, and returns the command to run.

    Trials restart a service faster than systemd allows, so its count of starts is cleared first. A `reload-or-restart`
    would only reload, and never read an EnvironmentFile that a fix has written, so it then becomes a restart.
    """
    if not systemctl.is_running():
        return command
    calls = [call for call in calls_in(command) if call.verb in STARTING_VERBS]
    is_reload = tuple(command) == site.service.reload
    for name in {call.unit for call in calls} or (healthy(site).by_name if is_reload else ()):
        with contextlib.suppress(OSError):  # without the right to do so, the command's own failure will say more
            systemctl.run("reset-failed", "--", name)
    files = {os.path.realpath(site.root / path) for path in written}
    for call in (call for call in calls if call.verb == "reload-or-restart" and files):
        with contextlib.suppress(OSError):
            if files & set(map(os.path.realpath, systemctl.show(call.unit).environment_files)):
                return [word.replace(call.verb, "restart") for word in command]
    return command
