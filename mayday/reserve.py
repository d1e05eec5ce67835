"""Disk space that Mayday holds for itself, because a full disk is an outage that it must work through.

Space that is simply freed goes to whatever is filling the disk. So the reserve is given up only a piece at a time, as
a write needs it, and the databases get room past the ends of their own files, which nothing else can take.
"""

import contextlib
import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

NAME = "reserve"
INODES = "reserve-inodes"  # a folder of empty files
LARGEST, MOST_INODES = 32 << 20, 128
SLACK = 64 << 10
DATABASES = ("store/mayday.db", "temporal/temporal.db")
_KEEP_SIZE = 1
Result = TypeVar("Result")


def _size(state: Path) -> int:
    return min(LARGEST, shutil.disk_usage(state).total // 8)


def draw(state: Path, amount: int) -> bool:
    """Frees so much of the reserve. Returns False if none is left."""
    with contextlib.suppress(OSError):
        if left := (state / NAME).stat().st_size:
            os.truncate(state / NAME, max(0, left - amount))
            return True
    return False


def _draw_inode(state: Path) -> bool:
    """Frees one inode. Returns False if none is left."""
    with contextlib.suppress(OSError, ValueError):
        max((state / INODES).iterdir()).unlink(missing_ok=True)
        return True
    return False


def _lacks_inodes(state: Path) -> bool:
    found = os.statvfs(state)
    return found.f_files > 0 and found.f_favail == 0


def with_room(path: Path, size: int, write: Callable[[], Result]) -> Result:
    """Runs a write to a file in the state folder, and draws on the reserve for as long as the disk is full."""
    while True:
        try:
            return write()
        except OSError as error:
            states = (folder for folder in path.parents if (folder / "format").is_file() and (folder / NAME).is_file())
            state = next(states, None) if error.errno in (errno.ENOSPC, errno.EDQUOT) else None
            if state is None or not _make_room(state, size):
                raise


def _make_room(state: Path, size: int) -> bool:
    return _draw_inode(state) if _lacks_inodes(state) else draw(state, size + SLACK)


def keep(state: Path) -> None:
    """Fills the reserve while the disk has room to spare, and tops up the databases' room.

    Never call it in a process that has one of the databases open: closing any descriptor drops SQLite's locks.
    """
    with contextlib.suppress(OSError):
        size = _size(state)
        if sys.platform == "linux" and shutil.disk_usage(state).free > 2 * size:
            _allocate(state / NAME, size, create=True)
        with contextlib.suppress(OSError):
            _keep_inodes(state)
        # A checkpoint frees the room of the main file, so that one gets little.
        for ending, room in (("-wal", size // 8), ("-shm", SLACK), ("", size // 32)):
            for name in DATABASES:
                with contextlib.suppress(OSError):
                    _add_room(state / name, ending, room)


def _keep_inodes(state: Path) -> None:
    """The last file is the first to be given up, so the set is whole while that one is there."""
    if not (state / INODES / f"{MOST_INODES - 1:03}").exists() and os.statvfs(state).f_favail > 4 * MOST_INODES:
        (state / INODES).mkdir(mode=0o700, exist_ok=True)
        for number in range(MOST_INODES):
            (state / INODES / f"{number:03}").touch()


def _add_room(database: Path, ending: str, room: int) -> None:
    path = database.with_name(database.name + ending)
    if database.exists() and not path.exists():  # SQLite deletes its side files as it closes, and takes empty ones
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    found = path.stat()
    lacking = found.st_size + room - found.st_blocks * 512
    if sys.platform == "linux" and lacking > room // 4:
        with_room(path, lacking, lambda: _allocate(path, found.st_size + room))


def _allocate(path: Path, size: int, create: bool = False) -> None:
    """Without `create`, the file's length and contents stay as they are."""
    descriptor = os.open(path, os.O_WRONLY | (os.O_CREAT if create else 0), 0o600)
    try:
        if create and os.fstat(descriptor).st_size >= size:
            return
        fallocate = ctypes.CDLL(None, use_errno=True).fallocate
        if fallocate(descriptor, 0 if create else _KEEP_SIZE, ctypes.c_int64(0), ctypes.c_int64(size)):
            raise OSError(number := ctypes.get_errno(), os.strerror(number))
    finally:
        os.close(descriptor)
