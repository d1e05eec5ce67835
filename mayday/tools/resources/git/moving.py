"""Moves a work tree from one commit to another, and keeps local edits and untracked files.

`git reset --keep` cannot finish a move that was cut short, and refuses a file that somebody has edited during a trial.
So this looks at each file that differs between the commits, and moves HEAD last. It can run again from any point.
"""

import contextlib
import errno
import math
import os
import shutil
import stat
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mayday.rules.text import diff
from mayday.tools.resources.errors import Untouched
from mayday.tools.resources.git import history
from mayday.tools.resources.git.history import LINK, Changed, Version
from mayday.tools.resources.git.work_tree import GitError, Head, WorkTree

FILES_AT_ONCE = 400
BLOCK = 4096


@dataclass
class Move:
    """The files that differ between two commits, by what the work tree holds."""

    untouched: list[Changed] = field(default_factory=list)
    merged: dict[str, bytes] = field(default_factory=dict)  # local edits, carried over to the other commit
    clashing: list[str] = field(
        default_factory=list
    )  # local edits that cannot be carried over, and so stay as they are


def _is_reachable(tree: WorkTree, name: str) -> bool:
    folder = (tree.top / name).parent
    return os.path.realpath(folder) == str(folder)


def held_blobs(tree: WorkTree, names: Sequence[str]) -> dict[str, str]:
    """The hash that git would give each file as it is now. What is absent, or is a folder, is left out."""
    names = [name for name in names if _is_reachable(tree, name)]
    links = [name for name in names if (tree.top / name).is_symlink()]
    files = [name for name in names if name not in links and (tree.top / name).is_file()]
    found: dict[str, str] = {}
    for at in range(0, len(files), FILES_AT_ONCE):
        some = files[at : at + FILES_AT_ONCE]
        found |= dict(zip(some, tree.text("hash-object", "--", *some).split(), strict=True))
    for name in links:
        target = os.fsencode(os.readlink(tree.top / name))
        found[name] = tree.run("hash-object", "--stdin", given=target).decode().strip()
    return found


def checked_out(tree: WorkTree, name: str, version: Version) -> bytes:
    """The bytes that a checkout would write, with the repository's line ends."""
    return tree.run("cat-file", "--filters", f"--path={name}", version.blob)


def _carried_over(old: bytes, new: bytes, edited: bytes) -> bytes | None:
    """Returns None if the local edits touch a line that differs between the commits."""
    was, will, has = map(diff.split_lines, (old, new, edited))
    theirs = [(h.start, h.end, has[h.source_start : h.source_end]) for h in diff.hunks(was, has)]
    ours = [(h.start, h.end, will[h.source_start : h.source_end]) for h in diff.hunks(was, will)]
    ours = [each for each in ours if each not in theirs]  # a move that was cut short has made these already
    if b"\0" in old + new or any(a == c or (a < d and c < b) for a, b, _ in ours for c, d, _ in theirs):
        return None
    return b"".join(diff.splice(was, ours + theirs))


def survey(tree: WorkTree, start: str, end: str, interrupted: bool = False) -> Move:
    changes, move = history.changes(tree, start, end), Move()
    held, names = held_blobs(tree, [each.name for each in changes]), {each.name for each in changes}
    for each in changes:
        name, old, new = each
        blob, file = held.get(name), tree.top / name
        if new and blob is None and _is_blocked(tree, name, names):
            move.clashing.append(name)
        elif blob == (old and old.blob) or (interrupted and blob is None):
            move.untouched.append(each)
        elif blob == (new and new.blob):
            continue
        elif blob is None or file.is_symlink() or LINK in {side.mode for side in (old, new) if side}:
            move.clashing.append(name)
        else:
            data, sides = file.read_bytes(), [checked_out(tree, name, side) for side in (old, new) if side]
            if interrupted and any(side.startswith(data) for side in sides):  # a full disk cut it off
                move.untouched.append(each)
            elif old and new and (merged := _carried_over(sides[0], sides[1], data)) is not None:
                move.merged[name] = merged
            else:
                move.clashing.append(name)
    return move


def _is_blocked(tree: WorkTree, name: str, moving: set[str]) -> bool:
    """Whether a checkout would have to remove something untracked to make room for this file."""
    file = tree.top / name
    above = (each for each in Path(name).parents if (tree.top / each).is_symlink() or (tree.top / each).is_file())
    below = (each.relative_to(tree.top) for each in file.rglob("*") if not each.is_dir()) if file.is_dir() else ()
    return any(str(each) not in moving for each in (*above, *below))


def carry_out(tree: WorkTree, start: Head, end: Head, move: Move) -> None:
    """Moves the index and the files. Raises Untouched if it fails before anything has changed."""
    changes = history.changes(tree, start.commit, end.commit)
    nothing = Version("0", "0" * len(end.commit))
    removed_first = sorted(changes, key=lambda each: each.new is not None)
    index = b"".join(os.fsencode("{} {}\t{}\0".format(*(each.new or nothing), each.name)) for each in removed_first)
    written = [each for each in move.untouched if each.new]
    try:
        _require_room(tree, written)
        tree.run("update-index", "-z", "--index-info", given=index)
    except GitError as error:
        raise Untouched(str(error)) from None
    earlier = {name: _status(tree, name) for name in (*(each.name for each in written), *move.merged)}
    for each in move.untouched:
        if each.new is None:
            _remove(tree, each.name)
    tree.run("checkout-index", "-f", "-z", "--stdin", given=b"".join(os.fsencode(f"{e.name}\0") for e in written))
    for name, data in move.merged.items():
        with open(os.open(tree.top / name, os.O_WRONLY | os.O_NOFOLLOW), "wb") as file:
            file.write(data)
            file.truncate()
    for name, info in earlier.items():
        _keep_status(tree, name, info)
    tree.run("update-index", "-q", "--unmerged", "--refresh")


def _require_room(tree: WorkTree, written: list[Changed]) -> None:
    blobs = "".join(f"{each.new.blob}\n" for each in written if each.new).encode()
    sizes = tree.run("cat-file", "--batch-check=%(objectsize)", given=blobs).split()
    if not all(size.isdigit() for size in sizes):
        raise GitError("the repository lacks some of that commit's files")
    if shutil.disk_usage(tree.top).free < sum(int(size) + BLOCK for size in sizes):
        raise Untouched(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _status(tree: WorkTree, name: str) -> os.stat_result | None:
    return (tree.top / name).lstat() if _is_reachable(tree, name) and os.path.lexists(tree.top / name) else None


def _remove(tree: WorkTree, name: str) -> None:
    if _status(tree, name) and ((tree.top / name).is_symlink() or not (tree.top / name).is_dir()):
        (tree.top / name).unlink()
        with contextlib.suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (tree.top / folder).rmdir()


def _keep_status(tree: WorkTree, name: str, old: os.stat_result | None) -> None:
    """Git would open a file of mode 600 to everybody. And Python trusts a compiled copy from the same whole second."""
    new = _status(tree, name)
    if new is None or not stat.S_ISREG(new.st_mode):
        return
    with (
        open(os.open(tree.top / name, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file,
        contextlib.suppress(PermissionError),
    ):
        mtime = max(time.time(), math.floor(old.st_mtime if old else time.time()) + 1)
        os.utime(file.fileno(), (mtime, mtime))
        if old and stat.S_ISREG(old.st_mode):
            mode = old.st_mode & 0o666
            os.chmod(file.fileno(), mode | (mode & 0o444) >> 2 if new.st_mode & 0o100 else mode)
            os.chown(file.fileno(), old.st_uid, old.st_gid)
        os.fsync(file.fileno())


def point_head(tree: WorkTree, start: Head, end: Head) -> None:
    why = ("-m", f"mayday: moving to {end.commit[:12]}")
    if end.branch and end.branch != start.branch:
        tree.run("symbolic-ref", *why, "HEAD", end.branch)
    else:
        tree.run("update-ref", *why, *(() if end.branch else ("--no-deref",)), "HEAD", end.commit, start.commit)
