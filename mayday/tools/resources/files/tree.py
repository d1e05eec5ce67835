"""The watched files as they stand, found without reading one that has not changed."""

import fnmatch
import os
import stat
import time
from collections.abc import Iterator
from pathlib import PurePath
from typing import NamedTuple

from mayday.rules.text.globs import segments
from mayday.tools.resources.files.scope import SKIPPED_FOLDERS, FileArea, Scope
from mayday.tools.secrecy.vault import Vault
from mayday.tools.snapshots.blobs import Blobs

LARGEST_FILE = 4 << 20
MOST_FILES = 50_000
RACY_NS = 20_000_000  # a second write within one tick of the file system's clock would leave the same times


class Entry(NamedTuple):
    """A file, link or row at one moment."""

    digest: str
    mode: int = 0
    owner: tuple[int, int] = (0, 0)
    kind: str = "file"  # file, link, row, or opaque: too large or unreadable, so watched but never changed
    extra: str | None = None  # the blob of a row's other columns


Snapshot = dict[str, Entry]


def read_entry(path: str, blobs: Blobs) -> Entry | None:
    try:
        info = os.lstat(path)
        owner, mode = (info.st_uid, info.st_gid), stat.S_IMODE(info.st_mode)
        if stat.S_ISLNK(info.st_mode):
            return Entry(blobs.put(os.fsencode(os.readlink(path))), 0, owner, "link")
        if stat.S_ISREG(info.st_mode) and info.st_size <= LARGEST_FILE and os.access(path, os.R_OK):
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
                return Entry(blobs.put(file.read()), mode, owner)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return Entry(blobs.digest(f"{info.st_size} {info.st_mtime_ns}".encode()), mode, owner, "opaque")


class Files:
    def __init__(self, scope: Scope, blobs: Blobs, vault: Vault) -> None:
        self.scope, self._blobs, self._vault = scope, blobs, vault
        self.areas: dict[str, FileArea] = {}
        self.changed_at: dict[str, float] = {}
        self.reads = 0
        self._known: dict[str, tuple[tuple[int, ...] | None, Entry]] = {}
        self._watchable: dict[str, bool] = {}

    def scan(self) -> Snapshot:
        """Keyed by real path, so a file that several links reach is one file. Each link is an entry too."""
        areas: dict[str, FileArea] = {}
        lists: dict[FileArea, tuple[str, ...]] = {"config": self.scope.service.config, "code": self.scope.service.code}
        for area, patterns in lists.items():
            for pattern in patterns:
                for path in self._walk("", segments(pattern), set()):
                    areas[path] = area
                    if len(areas) > MOST_FILES:
                        raise OverflowError(f"config and code match more than {MOST_FILES:,} files; narrow them")
        self._watchable = {p: self._watchable[p] if p in self._watchable else self.scope.is_watchable(p) for p in areas}
        self.areas = {path: area for path, area in areas.items() if self._watchable[path]}
        found = {path: entry for path in self.areas if (entry := self._entry(path))}
        for gone in self._known.keys() - found.keys():
            del self._known[gone], self.changed_at[gone]
        self._vault.save()
        return found

    def folders(self) -> dict[str, list[int]]:
        """The mode, user and group of each folder that the last scan found a file below."""
        names = {
            str(folder)
            for nearest in set(map(os.path.dirname, self.areas))
            for folder in PurePath(nearest, "_").parents
        }
        infos = {name: os.stat(self.scope.root / name) for name in names if (self.scope.root / name).is_dir()}
        return {name: [stat.S_IMODE(info.st_mode), info.st_uid, info.st_gid] for name, info in infos.items()}

    def _walk(self, folder: str, pattern: tuple[str, ...], visited: set[tuple[str, int]]) -> Iterator[str]:
        if (folder, len(pattern)) in visited or self.scope.skips_folder(folder.rstrip("/")):
            return
        visited.add((folder, len(pattern)))
        try:
            items = list(os.scandir(f"{self.scope.root}/{folder}"))
        except OSError:
            return
        deep = pattern[0] == "**"
        if deep:
            yield from self._walk(folder, pattern[1:], visited)
        rest = pattern if deep else pattern[1:]
        for item in items:
            if item.name in SKIPPED_FOLDERS or not (deep or fnmatch.fnmatchcase(item.name, pattern[0])):
                continue
            path: str | None = folder + item.name
            is_folder = os.path.isdir(item) if item.is_symlink() else item.is_dir()
            if item.is_symlink():
                if is_folder or not rest:
                    yield folder + item.name
                path = self.scope.inside(os.path.realpath(item))
            if path and rest and is_folder:
                yield from self._walk(f"{path}/", rest, visited)
            elif path and not rest and not is_folder:
                yield path

    def _entry(self, path: str) -> Entry | None:
        absolute = f"{self.scope.root}/{path}"
        try:
            info = os.lstat(absolute)
            stamp = (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
            known = self._known.get(path)
            if known and known[0] == stamp:
                return known[1]
            settled = time.time_ns() - info.st_ctime_ns > (RACY_NS if info.st_ctime_ns % 10**9 else 2 * 10**9)
            entry = read_entry(absolute, self._blobs)
        except OSError:
            return None
        self.reads += 1
        if entry:
            if entry.kind == "file" and (not known or known[1].digest != entry.digest):
                self._vault.learn_file(path, self._blobs.get(entry.digest), self.areas[path])
            self._known[path] = (stamp if settled else None, entry)
            self.changed_at[path] = info.st_ctime
        return entry
