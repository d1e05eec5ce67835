"""Where a service's packages are installed, and their versions. Only a record that has changed is read."""

import contextlib
import glob
import json
import os
import re
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import psutil

from mayday.config import Service
from mayday.rules.deploys.packages import Manager
from mayday.rules.text.globs import segments

DPKG = Path("/var/lib/dpkg")
MOST_SOURCES = 12
# What changes with every install, below each package manager's folder.
_RECORDS = {"pip": "", "npm": "", "composer": "composer/installed.json", "apt": "status"}
_USUAL: dict[str, Manager] = {
    "*/lib/python*/site-packages": "pip",
    "site-packages": "pip",
    "node_modules": "npm",
    "vendor": "composer",
}
_DISTRIBUTION = re.compile(r"([\w.]+)-([^-]+)(?:-py[\d.]+)?\.(?:dist|egg)-info")
_owners: dict[str, str | None] = {}  # the system package of each file; all services share this
_owners_lock = threading.Lock()


def sources(service: Service, own: list[psutil.Process]) -> dict[str, Manager]:
    """The folders stay as they were named, so that one below a release link follows that link."""
    starts = {service.root, service.root / "shared", *(service.root / segments(pattern)[0] for pattern in service.code)}
    found: dict[str, Manager] = {}
    for start in sorted(starts):
        for pattern, manager in _USUAL.items():
            names = sorted(glob.glob(pattern, root_dir=start, include_hidden=True))
            found |= {str(start / name): manager for name in names}
    real = set(map(os.path.realpath, found))
    for process in own[:3]:
        with contextlib.suppress(psutil.Error, OSError):
            found |= {each: "pip" for each in _python_folders(process) if os.path.realpath(each) not in real}
            found |= {each: "npm" for each in _node_folders(process) if os.path.realpath(each) not in real}
    return dict([(folder, manager) for folder, manager in found.items() if versions(folder, manager)][:MOST_SOURCES])


def _python_folders(process: psutil.Process) -> Iterator[str]:
    """Those of its virtual environment, and any folder that its command line or PYTHONPATH names."""
    words, cwd, environment = process.cmdline(), process.cwd(), process.environ()
    if "python" not in os.path.basename(process.exe()):
        return
    homes = [os.path.dirname(os.path.dirname(os.path.join(cwd, word))) for word in words[:2] if "/" in word]
    for home in [*homes, environment.get("VIRTUAL_ENV", "")]:
        if home:
            yield from glob.glob(f"{glob.escape(home)}/lib/python*/site-packages")
            yield from glob.glob(f"{glob.escape(home)}/local/lib/python*/dist-packages")
    for word in [*words[1:], environment.get("PYTHONPATH", "")]:
        named = (os.path.normpath(os.path.join(cwd, each)) for each in re.split(r"[:,=]", word) if "/" in each)
        yield from filter(os.path.isdir, named)


def _node_folders(process: psutil.Process) -> Iterator[str]:
    """The one in the folder that it runs in, and those that NODE_PATH names."""
    if os.path.basename(process.exe()).startswith("node"):
        named = ["node_modules", *filter(None, process.environ().get("NODE_PATH", "").split(":"))]
        yield from (os.path.normpath(os.path.join(process.cwd(), each)) for each in named)


def changed_at(folder: str, manager: Manager) -> float:
    with contextlib.suppress(OSError):
        return os.stat(os.path.join(folder, _RECORDS[manager])).st_ctime
    return 0


def versions(folder: str, manager: Manager) -> dict[str, str] | None:
    """Returns None if the folder cannot be read, which must not pass for the removal of every package."""
    record = os.path.join(folder, _RECORDS[manager])
    try:
        info = os.stat(record)
        if manager == "npm":
            return _node_versions(folder)
        return _read(record, manager, (info.st_ino, info.st_size, info.st_ctime_ns))
    except (OSError, ValueError, LookupError, TypeError, AttributeError):  # an install may be halfway
        return None


@lru_cache(maxsize=1024)
def _read(record: str, manager: Manager, stamp: tuple[int, ...]) -> dict[str, str]:
    if manager == "pip":
        found = filter(None, map(_DISTRIBUTION.fullmatch, sorted(os.listdir(record))))
        return {re.sub(r"[_.]+", "-", each[1]).lower(): each[2] for each in found}
    text = Path(record).read_text(errors="replace")
    if manager == "apt":
        return dict(
            re.findall(r"(?m)^Package: (\S+)\nStatus: \w+ ok installed\n(?:.+\n)*?Version: (\S+)", _essential(text))
        )
    listed = json.loads(text)
    return {str(p["name"]): str(p["version"]) for p in (listed["packages"] if isinstance(listed, dict) else listed)}


def _node_versions(folder: str) -> dict[str, str]:
    """npm, Yarn and pnpm each keep a record of their own, but every package has its package.json."""
    names = (name for pattern in ("[!@]*", "@*/*") for name in glob.iglob(f"{pattern}/package.json", root_dir=folder))
    files = {os.path.dirname(name): os.path.join(folder, name) for name in names}
    return {name: _node_version(file, os.stat(file).st_ctime_ns) for name, file in files.items()}


@lru_cache(maxsize=20_000)
def _node_version(file: str, changed: int) -> str:
    return str(json.loads(Path(file).read_bytes()).get("version", "0"))


def _essential(status: str) -> str:
    """Leaves out the lines that dpkg puts between a package's name and its status."""
    return re.sub(r"(?m)^(?:Essential|Protected): .*\n", "", status)


def modules(folder: str, name: str) -> tuple[str, ...]:
    """The names by which Python imports a distribution, such as `yaml` for PyYAML."""
    with contextlib.suppress(OSError):
        for each in filter(None, map(_DISTRIBUTION.fullmatch, os.listdir(folder))):
            if re.sub(r"[_.]+", "-", each[1]).lower() == name:
                files = Path(folder, each[0], "RECORD").read_text(errors="replace")
                return tuple(sorted(set(re.findall(r"(?m)^([A-Za-z]\w*)(?:/|\.py,)", files))))[:10]
    return ()


def system_packages(own: list[psutil.Process]) -> dict[str, set[str]]:
    """The Debian packages of the processes' programs and libraries, each with the names of those files."""
    files = set()
    for process in own[:3]:
        with contextlib.suppress(OSError):
            # A process in a container maps that container's files.
            if os.path.samefile(f"/proc/{process.pid}/root", "/"):
                maps = Path(f"/proc/{process.pid}/maps").read_text(errors="replace")
                files |= set(re.findall(r"(?m) r-xp .* (/(?:usr|lib|bin|sbin|opt)\S+)(?: \(deleted\))?$", maps))
    with _owners_lock:
        if unknown := files - _owners.keys():
            _owners.update(dict.fromkeys(unknown) | _look_up(unknown))
    found: dict[str, set[str]] = {}
    for file in files:
        if package := _owners[file]:
            found.setdefault(package, set()).add(os.path.basename(file).partition(".so")[0])
    return found


def _look_up(files: set[str]) -> dict[str, str]:
    # dpkg lists some files under /lib and /bin, which are links into /usr.
    forms = {os.fsencode(form): file for file in files for form in (file, file.removeprefix("/usr"))}
    found = {}
    for listing in DPKG.glob("info/*.list"):
        with contextlib.suppress(OSError):
            for form in forms.keys() & listing.read_bytes().split(b"\n"):
                found[forms[form]] = listing.stem.partition(":")[0]
    return found
