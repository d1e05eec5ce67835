"""Finds the current state of the watched files, without reading any file that has not changed."""

import errno
import fnmatch
import functools
import glob
import itertools
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path, PurePath

from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.globs import segments
from mayday.rules.text.secrets import Origin
from mayday.tools import unreadable
from mayday.tools.resources.driver import Context
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.files.scope import SKIPPED_FOLDERS, FileArea, Scope
from mayday.tools.resources.releases.links import shelf_of
from mayday.tools.snapshots.blobs import Blobs
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.tracker import Scan

LARGEST_FILE = 4 << 20
MOST_FILES, MOST_PLACES = 50_000, 50
RACY_NS = 20_000_000  # a second write within one tick of the file system's clock would leave the same times
Items = list[os.DirEntry[str]]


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


@functools.lru_cache(1024)
def _matcher(segment: str) -> Callable[[str], object]:
    return re.compile(fnmatch.translate(segment)).match


def _links_on(path: str, hops: int = 8) -> Iterator[str]:
    """Every link that the way to a path passes through."""
    for each in (path, *map(str, PurePath(path).parents)):
        if os.path.islink(each):
            if not hops:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
            yield each
            yield from _links_on(os.path.join(os.path.realpath(os.path.dirname(each)), os.readlink(each)), hops - 1)


class Tree:
    def __init__(self, context: Context) -> None:
        self.context, self.blobs, self.vault = context, context.blobs, context.vault
        self.scope = Scope(context.service, context.ours)
        self.declared: set[str] = set()  # the files outside the root that `outside` names
        self.places: dict[str, str] = {}  # the absolute path of each link that was followed, and of each outside file
        self._followed: dict[str, str] = {}
        self._live: set[str] = set()  # the releases that the links in the root lead to
        self._unread: list[str] = []
        self.areas: dict[str, FileArea] = {}
        self._matched: dict[str, FileArea] = {}  # the same, with the files that may not be watched
        self.changed_at: dict[str, float] = {}
        self.reads, self._start = 0, ""
        self._known: dict[str, tuple[tuple[int, ...] | None, Entry]] = {}
        self._watchable: dict[str, bool] = {}

    @property
    def root(self) -> Path:
        return self.scope.root

    def area(self, path: str) -> FileArea | None:
        if self.areas.get(path) == "code":  # the probes ask this of thousands of files, and matching globs is slow
            return "code"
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
        name = "/" if "\0" in path else self.scope.name(os.path.realpath(self.root / path))
        if name.startswith("/") and name not in self.areas:
            raise Refused(f"{path!r} is outside the service's root")
        return name

    def is_undeclared(self, path: str) -> bool:
        """It lies outside the root, and only a link brings it under the globs."""
        return os.path.isabs(path) and path not in self.declared and not self.scope.area_by_name(path)

    def scan(self) -> Scan:
        """Lists files by real path, so a file that several links reach appears once. Each link is an entry too."""
        areas: dict[str, FileArea] = {}
        followed_before, self._unread, self._followed = self._followed, [], {}
        self._follow_releases()
        self._start = os.path.join(self.root, "")
        for name in unreadable.hidden(self.root, self.scope.outside, followed_before):
            self._note_closed(name)
            if name in followed_before:  # the link that led there may itself be out of sight now
                self._unread.append(followed_before[name])
                self._followed[name] = followed_before[name]
        self.declared = set(self._declared())
        areas |= dict.fromkeys(self.declared, "config")
        lists: dict[FileArea, tuple[str, ...]] = {"config": self.scope.service.config, "code": self.scope.service.code}
        for area, patterns in lists.items():
            for pattern in patterns:
                for path in self._walk("", segments(pattern), set()):
                    areas[path] = area
                    if len(areas) > MOST_FILES:
                        return Scan(
                            unread=("",), problem=f"config and code match more than {MOST_FILES:,} files; narrow them"
                        )
        if areas != self._matched or not self._watchable:
            known = self._watchable
            self._watchable = {path: known[path] if path in known else self.scope.is_watchable(path) for path in areas}
            self._matched, self.areas = areas, {path: area for path, area in areas.items() if self._watchable[path]}
        found = {path: entry for path in self.areas if (entry := self._entry(path))}
        for gone in self._known.keys() - found.keys():
            del self._known[gone], self.changed_at[gone]
        self.vault.save()
        followed = sorted(each for each in self._followed.items() if self._watchable.get(each[1], True))
        self.places = {name: os.path.join(self.root, path) for name, path in followed[:MOST_PLACES]}
        unread = tuple(sorted(set(self._unread)))
        names = ", ".join(name or str(self.root) for name in unread[:3]) + (" and more" if unread[3:] else "")
        return Scan(found, unread, f"Mayday cannot read {names}" if unread else None, self.changed_at)

    def _follow_releases(self) -> None:
        """The root may be a link that a deploy has moved, or hold such links."""
        if os.path.realpath(self.scope.service.root) != str(self.root):
            self.scope, self._watchable = Scope(self.context.service, self.context.ours), {}
        try:
            targets = [os.path.realpath(item) for item in os.scandir(self.root) if item.is_symlink()]
        except OSError:
            targets = []
        self._live = {name for target in targets if shelf_of(target) and (name := self.scope.inside(target))}

    def _is_idle_release(self, path: str) -> bool:
        """A release that is not live cannot break the service, and Mayday must leave it whole for a rollback."""
        return path not in self._live and any(os.path.dirname(live) == os.path.dirname(path) for live in self._live)

    def _declared(self) -> Iterator[str]:
        for pattern in self.scope.outside:
            for found in itertools.islice(glob.iglob(pattern, recursive=True, include_hidden=True), MOST_FILES + 1):
                if os.path.isfile(found) and (path := self._behind(found)):
                    self._followed[found] = path
                    yield path

    def _behind(self, link: str) -> str | None:
        """The path that a name leads to. A link leads out of the root only if its owner could change what is there.

        Otherwise whoever can write to the service's folder could have Mayday read any file on the host.
        """
        real = os.path.realpath(link)
        if inside := self.scope.inside(real):
            return inside
        try:
            trusted = {os.lstat(each).st_uid for each in _links_on(link)} <= {0, os.geteuid(), os.stat(real).st_uid}
        except OSError:
            return None
        is_above = f"{self.root}/".startswith(f"{real.rstrip('/')}/")
        return real if trusted and not is_above and not real.startswith(("/proc/", "/sys/", "/dev/")) else None

    def folders(self) -> dict[str, list[int]]:
        """The mode, user and group of each folder that the last scan found a file below."""
        names = {
            str(folder)
            for nearest in set(map(os.path.dirname, self.areas))
            for folder in PurePath(nearest, "_").parents
        }
        infos = {name: os.stat(self.scope.root / name) for name in names if (self.scope.root / name).is_dir()}
        return {name: [stat.S_IMODE(info.st_mode), info.st_uid, info.st_gid] for name, info in infos.items()}

    def _walk(
        self, folder: str, pattern: tuple[str, ...], visited: set[tuple[str, int]], items: Items | None = None
    ) -> Iterator[str]:
        """`items` are those of the folder, if they have just been listed."""
        if (folder, len(pattern)) in visited or self.scope.skips_folder(folder.rstrip("/")):
            return
        visited.add((folder, len(pattern)))
        try:
            items = list(os.scandir(os.path.join(self.root, folder))) if items is None else items
        except OSError as error:
            self._note_unread(folder, error)
            return
        deep = pattern[0] == "**"
        if deep:
            yield from self._walk(folder, pattern[1:], visited, items)
        rest = pattern if deep else pattern[1:]
        matches = _matcher(pattern[0])
        for item in items:
            is_wanted = not item.is_file(follow_symlinks=False) if deep else matches(item.name)
            if not is_wanted or item.name in SKIPPED_FOLDERS:
                continue
            path: str | None = folder + item.name
            is_folder = os.path.isdir(item) if item.is_symlink() else item.is_dir()
            if item.is_symlink():
                if is_folder or not rest or (not deep and not os.path.exists(item)):
                    yield folder + item.name
                if not deep and unreadable.hidden(self.root, (), [item.path]):
                    self._note_closed(item.path)
                    continue
                path = self._behind(item.path)
                if path and path.startswith("/") and deep:  # `**` would sweep up uploads and whole disks
                    continue
                if path and is_folder == bool(rest):
                    self._followed[folder + item.name] = path
            elif is_folder and item.name != pattern[0] and self._is_idle_release(folder + item.name):
                continue
            if path and rest and is_folder:
                yield from self._walk(f"{path}/", rest, visited)
            elif path and not rest and not is_folder:
                yield path

    def _note_closed(self, name: str) -> None:
        """Files are listed by their real paths, so what cannot be read goes by its real path too."""
        self._unread.append(self.scope.name(os.path.realpath(self.root / name)))

    def _note_unread(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError | NotADirectoryError):
            self._unread.append(path)

    def _entry(self, path: str) -> Entry | None:
        absolute = path if path.startswith("/") else self._start + path  # `join` would cost as much as the `lstat`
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
