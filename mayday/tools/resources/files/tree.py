"""Finds the current state of the watched files, without reading any file that has not changed."""

import fnmatch
import os
import stat
import time
from collections.abc import Iterator
from pathlib import PurePath

from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.globs import segments
from mayday.rules.text.secrets import Origin
from mayday.tools.resources.driver import Context
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.files.scope import SKIPPED_FOLDERS, FileArea, Scope
from mayday.tools.snapshots.blobs import Blobs
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.tracker import Scan

LARGEST_FILE = 4 << 20
MOST_FILES = 50_000
RACY_NS = 20_000_000  # a second write within one tick of the file system's clock would leave the same times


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


class Tree:
    def __init__(self, context: Context) -> None:
        self.context, self.blobs, self.vault = context, context.blobs, context.vault
        self.scope = Scope(context.service, context.ours)
        self.root = self.scope.root
        self._unread: list[str] = []
        self.areas: dict[str, FileArea] = {}
        self.changed_at: dict[str, float] = {}
        self.reads = 0
        self._known: dict[str, tuple[tuple[int, ...] | None, Entry]] = {}
        self._watchable: dict[str, bool] = {}

    def area(self, path: str) -> FileArea | None:
        areas = {self.areas.get(path), self.scope.area_by_name(path)}
        return "code" if "code" in areas else "config" if "config" in areas else None

    def origin(self, path: str) -> Origin:
        return self.area(path) or "config"

    def shown(self, path: str, line: bytes) -> str:
        """One line of a file, with handles for its secrets."""
        return self.vault.redact(decode(line).rstrip("\r\n"), self.origin(path))

    def text_of(self, path: str, entry: Entry | None) -> Text:
        if entry is None:
            return Text([])
        text = Text.of(self.blobs.get(entry.digest)) if entry.kind == "file" else None
        if text is None:
            raise Refused(f"{path} is not a text file of at most {LARGEST_FILE >> 20} MiB")
        return text

    def real_path(self, path: str) -> str:
        """The watched file that a name stands for, through links and from an absolute path too."""
        if "\0" in path or not (inside := self.scope.inside(os.path.realpath(self.root / path))):
            raise Refused(f"{path!r} is outside the service's root")
        return inside

    def scan(self) -> Scan:
        """Lists files by real path, so a file that several links reach appears once. Each link is an entry too."""
        areas: dict[str, FileArea] = {}
        self._unread = []
        lists: dict[FileArea, tuple[str, ...]] = {"config": self.scope.service.config, "code": self.scope.service.code}
        for area, patterns in lists.items():
            for pattern in patterns:
                for path in self._walk("", segments(pattern), set()):
                    areas[path] = area
                    if len(areas) > MOST_FILES:
                        return Scan(
                            unread=("",), problem=f"config and code match more than {MOST_FILES:,} files; narrow them"
                        )
        self._watchable = {p: self._watchable[p] if p in self._watchable else self.scope.is_watchable(p) for p in areas}
        self.areas = {path: area for path, area in areas.items() if self._watchable[path]}
        found = {path: entry for path in self.areas if (entry := self._entry(path))}
        for gone in self._known.keys() - found.keys():
            del self._known[gone], self.changed_at[gone]
        self.vault.save()
        unread = tuple(sorted(set(self._unread)))
        names = ", ".join(name or str(self.root) for name in unread[:3]) + (" and more" if unread[3:] else "")
        return Scan(found, unread, f"Mayday cannot read {names}" if unread else None, self.changed_at)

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
        except OSError as error:
            self._note_unread(folder, error)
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

    def _note_unread(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self._unread.append(path)

    def _entry(self, path: str) -> Entry | None:
        absolute = f"{self.scope.root}/{path}"
        try:
            info = os.lstat(absolute)
            stamp = (info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
            known = self._known.get(path)
            if known and known[0] == stamp:
                return known[1]
            settled = time.time_ns() - info.st_ctime_ns > (RACY_NS if info.st_ctime_ns % 10**9 else 2 * 10**9)
            entry = read_entry(absolute, self.blobs)
        except OSError as error:
            self._note_unread(path, error)
            return None
        self.reads += 1
        if entry:
            if entry.kind == "file" and (not known or known[1].digest != entry.digest):
                self.vault.learn_file(path, self.blobs.get(entry.digest), self.areas[path])
            self._known[path] = (stamp if settled else None, entry)
            self.changed_at[path] = info.st_ctime
        return entry
