"""Which files differ between two releases."""

import math
import os
import stat
import time
from collections import deque
from typing import Literal

from mayday.tools.resources.files.scope import SKIPPED_FOLDERS, is_litter
from mayday.tools.resources.files.tree import LARGEST_FILE

MOST_COMPARED = 10_000
INSTALLED = frozenset({"node_modules", "vendor", "venv", ".venv", "site-packages"})  # too large to compare file by file

What = Literal["added", "changed", "removed"]


def read(path: str) -> bytes:
    """A link reads as its target's name. What is absent, unreadable or large reads as empty."""
    try:
        info = os.lstat(path)
        if stat.S_ISLNK(info.st_mode):
            return os.fsencode(os.readlink(path))
        if stat.S_ISREG(info.st_mode) and info.st_size <= LARGEST_FILE:
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
                return file.read()
    except OSError:
        pass
    return b""


def _listed(release: str) -> tuple[dict[str, os.stat_result], bool]:
    found: dict[str, os.stat_result] = {}
    waiting, complete = deque([""]), True
    while waiting and len(found) <= MOST_COMPARED:
        folder = waiting.popleft()
        try:
            for item in os.scandir(f"{release}/{folder}"):
                if not item.is_dir(follow_symlinks=False):
                    found[folder + item.name] = item.stat(follow_symlinks=False)
                elif item.name in INSTALLED:
                    complete = False
                elif item.name not in SKIPPED_FOLDERS:
                    waiting.append(f"{folder}{item.name}/")
        except OSError as error:
            complete &= isinstance(error, FileNotFoundError)
    return {name: info for name, info in found.items() if not is_litter(name)}, complete and not waiting


def compare(old: str, new: str, patience: float = math.inf) -> tuple[dict[str, What], bool]:
    """The files that differ, and whether every file was compared. After `patience` seconds, only sizes are."""
    deadline = time.monotonic() + patience
    (then, all_then), (now, all_now) = _listed(old), _listed(new)

    def differs(name: str) -> bool:
        if (then[name].st_size, then[name].st_mode) != (now[name].st_size, now[name].st_mode):
            return True
        if time.monotonic() > deadline:
            return False
        data = read(f"{old}/{name}")
        return len(data) != then[name].st_size or data != read(f"{new}/{name}")

    found: dict[str, What] = {}
    for name in sorted(then.keys() | now.keys()):
        if name not in then or name not in now or differs(name):
            found[name] = "added" if name not in then else "removed" if name not in now else "changed"
    return found, all_then and all_now and time.monotonic() <= deadline
