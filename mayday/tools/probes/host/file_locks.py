"""Which process keeps a lock on one of the service's files, such as its SQLite database."""

import contextlib
import os
import re
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.host import kinship
from mayday.rules.host.kinship import Member
from mayday.tools.probes.host import family, layout, open_files
from mayday.tools.resources.host import paths
from mayday.tools.site import Site

SECOND_LOOK = 0.2  # a lock that is gone after so many seconds was ordinary work
MOST_LOCKS = 200
_GAVE_UP = r"(?:database|file|table) is locked|SQLITE_BUSY|(?:acquire|obtain|get|take|wait\w* for)\b.{0,30}\block\b"
_ROW = re.compile(r"(?m)^\d+: +(-> +)?\w+ +\w+ +(READ|WRITE) +(\d+) +\w+:\w+:(\d+) ")


class Lock(NamedTuple):
    waits: bool
    is_exclusive: bool
    pid: int
    inode: int


def _locks() -> set[Lock]:
    try:
        rows = _ROW.findall(Path("/proc/locks").read_text())
    except OSError:
        return set()
    return {Lock(bool(waits), kind == "WRITE", int(pid), int(inode)) for waits, kind, pid, inode in rows}


def _path_of(lock: Lock) -> str | None:
    for descriptor, target in open_files.of(lock.pid).items():
        with contextlib.suppress(OSError):
            if target.startswith("/") and target.isprintable() and os.stat(descriptor).st_ino == lock.inode:
                return target
    return None


def _held_by_others(site: Site, serving: Collection[int]) -> dict[Lock, str]:
    """The locks on the service's files, with their paths. Exclusive locks come first."""
    held, places = (lock for lock in _locks() if not lock.waits and lock.pid not in serving), layout.places(site)
    return {
        lock: path
        for lock in sorted(held, key=lambda lock: (not lock.is_exclusive, lock.pid))[:MOST_LOCKS]
        if (path := _path_of(lock)) and any(layout.is_within(path, place) for place in places)
    }


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    gave_up = symptoms.clues.says(_GAVE_UP)
    if not gave_up and not any(check.symptom == "timeout" for check in symptoms.health.failing):
        return
    current = family.current(site)
    if not (held := _held_by_others(site, current.serving)):
        return  # the cure of a hang should not wait for a second look that can find nothing
    time.sleep(SECOND_LOOK)
    now = _locks()
    serving = [each for each in current.members if each.pid in current.serving]
    awaited = {lock.inode for lock in now if lock.waits and lock.pid in current.serving}
    for lock, path in held.items():
        if lock not in now:
            continue
        # SQLite never waits in the kernel's queue, so a service that waits for it is seen only to hang.
        blocks = _is_sqlite(path) and (lock.is_exclusive or not os.path.exists(f"{path.removesuffix('-shm')}-wal"))
        is_blamed = lock.inode in awaited or (gave_up and (blocks or symptoms.clues.mentions_file(path)))
        if (is_blamed or blocks) and (holder := family.member(lock.pid)):
            is_own = kinship.is_own(holder, serving) or holder.session in {each.session for each in serving}
            yield _locked(paths.masked(site, path.removesuffix("-shm")), holder, is_own, is_blamed)
            return


def _is_sqlite(path: str) -> bool:
    """By its name, because closing a file would drop the locks that this process has on it."""
    return bool(re.search(r"\.(?:db|sqlite)\d?(?:-shm)?$", path))


def _locked(name: str, holder: Member, is_own: bool, is_blamed: bool) -> Finding:
    where = f", in {holder.folder}" if holder.folder else ""
    who = f"process {holder.pid} ({holder.name}, of {paths.user_name(holder.user.id)}{where})"
    return Finding(
        layer="host",
        kind="locked_file",
        certainty=0.9 if is_blamed else 0.72,
        summary=f"The file {name} is locked, and the lock is held by {who}.",
        subject=name,
        next=(f"Let that process finish. If it hangs, end it with `kill {holder.pid}`. Do not delete the file.",),
        rules_out_edits=is_blamed and not is_own,
        reload_may_help=is_own or not is_blamed,
        cure_words=None if is_own or not is_blamed else ("lock", "stuck"),
        details={"path": name, "pid": holder.pid},
    )
