"""Lists the files that take a disk's space, within a bounded time."""

import contextlib
import glob
import os
import stat
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import psutil

from mayday.rules.host import expendable
from mayday.rules.host.expendable import File, Habits
from mayday.rules.value import Value
from mayday.tools.probes.host import layout, open_files
from mayday.tools.site import Site

MOST_FILES = 60_000


class DeletedFile(Value):
    path: str
    bytes: int
    pid: int
    process: str


@dataclass
class Walk:
    """The files of one file system, from one folder after another."""

    device: int
    deadline: float  # by time.monotonic()
    files: list[File] = field(default_factory=list)
    owners: dict[str, int] = field(default_factory=dict)  # only for the files that have a single name
    unread: list[str] = field(default_factory=list)  # the folders that Mayday has no right to list
    is_cut_short: bool = False
    _seen: set[str] = field(default_factory=set)

    def take(self, top: str, names_from: str, skipped: str = "") -> list[File]:
        start, queue = len(self.files), deque([top])
        while queue and not self.is_cut_short:
            if (folder := queue.popleft()) not in self._seen and folder != skipped:
                self._seen.add(folder)
                try:
                    queue += self._listed(folder, names_from)
                except PermissionError:
                    self.unread.append(folder)
                except OSError:
                    continue
        return self.files[start:]

    def _listed(self, folder: str, names_from: str) -> list[str]:
        folders = []
        with os.scandir(folder) as entries:
            for entry in entries:
                if len(self.files) >= MOST_FILES or time.monotonic() > self.deadline:
                    self.is_cut_short = True
                    break
                with contextlib.suppress(FileNotFoundError):
                    info = entry.stat(follow_symlinks=False)
                    if info.st_dev == self.device and entry.name.isprintable():
                        if stat.S_ISDIR(info.st_mode):
                            folders.append(entry.path)
                        elif stat.S_ISREG(info.st_mode):
                            self._add(entry.path, entry.path.removeprefix(f"{names_from.rstrip('/')}/"), info)
        return folders

    def _add(self, path: str, name: str, info: os.stat_result) -> None:
        taken = info.st_blocks * 512
        self.files.append(
            File(path=path, name=name, bytes=taken, length=info.st_size, inode=info.st_ino, changed=info.st_mtime)
        )
        if info.st_nlink == 1:
            self.owners[path] = info.st_uid


def deleted_but_open(device: int, held: dict[str, dict[int, str]]) -> list[DeletedFile]:
    """The largest first."""
    found = {}
    for target, holders in held.items():
        for pid, descriptor in holders.items() if target.endswith(open_files.DELETED) else ():
            with contextlib.suppress(OSError, psutil.Error):
                if (info := os.stat(descriptor)).st_dev == device and not info.st_nlink and target.isprintable():
                    path, name = target.removesuffix(open_files.DELETED), psutil.Process(pid).name()
                    found[info.st_ino] = DeletedFile(path=path, bytes=info.st_blocks * 512, pid=pid, process=name)
    return sorted(found.values(), key=lambda each: -each.bytes)


def habits(site: Site) -> Habits:
    runbooks = []
    for name in [
        name for pattern in site.service.runbooks for name in glob.glob(pattern, root_dir=site.root, recursive=True)
    ][:50]:
        with contextlib.suppress(OSError):
            if (site.root / name).is_file():
                with open(site.root / name, errors="replace") as file:
                    runbooks.append(file.read(layout.MOST_BYTES))
    return Habits(
        logs=layout.log_globs(site),
        session_life=expendable.session_life(layout.settings(site)),
        kept=expendable.names_to_keep(runbooks),
    )


def holding_text(files: Sequence[File]) -> list[File]:
    """A database may call its own journal a log, but that is not made of lines of text."""
    found = []
    for each in files:
        with contextlib.suppress(OSError), open(each.path, "rb", buffering=0) as file:
            file.seek(0, os.SEEK_DATA)
            if b"\0" not in (start := file.read(64 << 10).lstrip(b"\0")) and b"\n" in start:
                found.append(each)
    return found
