"""Whether a disk is full, what fills it, and the least that must go to heal it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from mayday.rules.host.expendable import File, Habits, Kind, expendable, is_log, is_precious
from mayday.rules.value import Value

NO_SPACE = r"no space left|ENOSPC|disk (?:is )?full|errno[= ]28\b|not enough (?:disk )?space|quota exceeded"
EMPTY_BYTES, EMPTY_INODES = 64 << 10, 4  # a write that fails gives a little back
HEADROOM, MOST_HEADROOM, MOST_INODES = 0.25, 2 << 30, 50_000
WORTHWHILE = 0.2  # of the headroom; with less, files would be lost and the disk would be full again at once
RUNAWAY, RUNAWAY_BYTES = 0.1, 1 << 30
KEPT_TAIL, KEPT_SHARE, BLOCK = 256 << 10, 0.1, 64 << 10
MAIN_SHARE = 0.7
MOST_HEAPS = 5


class Room(Value):
    """One file system at one moment. `free` is what a user other than root may take."""

    mount: str
    bytes: int
    free: int
    inodes: int  # 0 where the file system has no such limit
    free_inodes: int

    def lacks_bytes(self, is_blamed: bool) -> bool:
        """An error that blames the disk is believed while it is nearly full, as a large write may have been undone."""
        return self.bytes > 0 and self.free < max(EMPTY_BYTES, self.headroom * 0.4 if is_blamed else 0)

    def lacks_inodes(self, is_blamed: bool) -> bool:
        return self.inodes > 0 and self.free_inodes < max(EMPTY_INODES, self.spare_inodes * 0.1 if is_blamed else 0)

    @property
    def headroom(self) -> int:
        return int(min(self.bytes * HEADROOM, MOST_HEADROOM))

    @property
    def spare_inodes(self) -> int:
        return int(min(self.inodes * HEADROOM, MOST_INODES))


class Heap(Value):
    """A folder, or a single file, that takes much of a disk."""

    path: str
    bytes: int
    files: int
    mostly: str = ""  # a pattern for the names that take most of it


class Loss(Value):
    file: File
    kind: Kind
    cut: int = 0  # for a runaway log: so many of its first bytes go, and the file stays

    @property
    def bytes(self) -> int:
        return self.file.bytes - (self.file.length - self.cut) if self.cut else self.file.bytes


def _pattern(path: str) -> str:
    """A name without its numbers and its random part, which for a session is a secret."""
    return re.sub(r"\*[*._-]*\*", "*", re.sub(r"[A-Za-z0-9,-]{16,}|\d+", "*", posixpath.basename(path)))


def heaps(files: Sequence[File], top: str, by_count: bool) -> list[Heap]:
    """The largest first. Each is followed down from `top` for as long as one folder or file holds most of it."""

    def weight(group: Sequence[File]) -> int:
        return len(group) if by_count else sum(file.bytes for file in group)

    def children(folder: str, group: Sequence[File]) -> list[tuple[str, list[File]]]:
        below, start = defaultdict(list), len(folder.rstrip("/")) + 1
        for file in group:
            end = file.path.find("/", start)
            below[file.path[:end] if end > 0 else file.path].append(file)
        return sorted(below.items(), key=lambda pair: (-weight(pair[1]), pair[0]))

    found = []
    for path, group in children(top, files)[:MOST_HEAPS]:
        while group[0].path != path and weight((largest := children(path, group)[0])[1]) >= MAIN_SHARE * weight(group):
            path, group = largest
        alike = defaultdict(list)
        for file in group:
            alike[_pattern(file.path)].append(file)
        pattern = max(alike, key=lambda each: weight(alike[each]))
        is_telling = len(group) > 1 and pattern != "*" and weight(alike[pattern]) >= MAIN_SHARE * weight(group)
        total = sum(file.bytes for file in group)
        found.append(Heap(path=path, bytes=total, files=len(group), mostly=pattern if is_telling else ""))
    return found


def runaway_logs(files: Sequence[File], habits: Habits, room: Room) -> list[File]:
    large = (file for file in files if file.bytes >= min(room.bytes * RUNAWAY, RUNAWAY_BYTES))
    logs = (file for file in large if is_log(file, habits, posixpath.basename(file.path).removesuffix(".1")))
    return sorted((file for file in logs if not is_precious(file, habits)), key=lambda file: -file.bytes)


def losses(
    closed: Sequence[File], runaways: Sequence[File], habits: Habits, room: Room, is_blamed: bool, now: float
) -> list[Loss]:
    """The least that gives the disk its headroom back, oldest first. It is empty if too little is expendable.

    `closed` are the files that no process has open, and `runaways` the large logs that hold only text.
    """
    wanted_bytes = room.headroom - room.free if room.lacks_bytes(is_blamed) else 0
    wanted_inodes = room.spare_inodes - room.free_inodes if room.lacks_inodes(is_blamed) else 0
    taken: list[Loss] = []
    freed = 0
    candidates = expendable(closed, habits, now)
    # A kind that holds next to none of the disk is not the trouble, so it is left alone.
    shares: dict[Kind, float] = defaultdict(float)
    for file, kind in candidates:
        shares[kind] += max(file.bytes / wanted_bytes if wanted_bytes else 0, 1 / wanted_inodes if wanted_inodes else 0)
    for file, kind in candidates:
        helps = len(taken) < wanted_inodes or (freed < wanted_bytes and file.bytes > 0)
        if helps and shares[kind] >= WORTHWHILE / 2 and len(taken) < MOST_INODES:
            taken.append(Loss(file=file, kind=kind))
            freed += file.bytes
    deleted = {loss.file.path for loss in taken}
    for file in runaways:
        hole = max(0, file.length - file.bytes)  # what an earlier cut has freed
        latest = file.length - max(KEPT_TAIL, int(file.bytes * KEPT_SHARE))
        cut = min(latest, hole + wanted_bytes - freed + BLOCK) // BLOCK * BLOCK
        if freed < wanted_bytes and cut > hole and file.path not in deleted:
            taken.append(Loss(file=file, kind="runaway log", cut=cut))
            freed += taken[-1].bytes
    return taken if freed >= wanted_bytes * WORTHWHILE and len(deleted) >= wanted_inodes * WORTHWHILE else []
