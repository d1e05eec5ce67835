"""Changing one file or row, only if it still holds what is expected."""

import contextlib
import errno
import math
import os
import secrets
import time
from pathlib import Path

from mayday.disk import sync
from mayday.rules.fixes.fix import ROW
from mayday.rules.text.diff import hunks, take_back
from mayday.rules.text.encoding import Text
from mayday.tools.resources.files.tree import Entry, read_entry
from mayday.tools.resources.rows.values import DatabaseError
from mayday.tools.site import Site
from mayday.tools.snapshots.generations import same
from mayday.tools.snapshots.history import Write

DRAFT = ".mayday-"


class Untouched(OSError):
    """It failed before the first byte changed."""


class Conflict(Untouched):
    """Somebody else changed it first."""


def put(site: Site, root: Path, write: Write) -> None:
    if write.path.startswith(ROW):
        assert site.database
        held = site.database.swap(write.path, write.before, write.after)
    elif same(held := _read(site, root, write.path), write.before):
        if held is None:
            _make_folders(site, root, write.path)
        _replace(site, root / write.path, held, write.after)
    if not same(held, write.before):
        raise Conflict(f"{write.path} has changed since this fix was made")


def take_out(site: Site, root: Path, write: Write, interrupted: bool) -> bool:
    """Undoes a write, however far it got. Returns whether somebody has edited the same file or row since."""
    before, after = write.before, write.after
    if write.path.startswith(ROW):
        if not site.database or not site.database.settings:
            raise DatabaseError("mayday.toml no longer declares the settings table")
        held = site.database.swap(write.path, after, before)
        return not same(held, after) and not same(held, before)
    path, held = root / write.path, _read(site, root, write.path)
    if interrupted:
        for draft in path.parent.glob(f"{DRAFT}{'[0-9a-f]' * 16}"):
            draft.unlink()
    if same(held, before):
        return False
    if same(held, after):
        _replace(site, path, held, before)
        return False
    if not (held and before and after) or {held.kind, before.kind, after.kind} != {"file"}:
        return True
    old, ours, theirs = (site.blobs.get(entry.digest) for entry in (before, after, held))
    torn = interrupted and _is_torn(theirs, old, ours)
    merged = Entry(
        before.digest if torn or theirs == ours else site.blobs.put(_merged(old, ours, theirs)),
        before.mode if held.mode == after.mode else held.mode,
        before.owner if held.owner == after.owner else held.owner,
    )
    if not same(merged, held):
        _replace(site, path, held, merged)
    return not torn


def still_stands(site: Site, write: Write) -> bool:
    """Whether a write is in place as of the last look, though other lines of its file may have been edited since."""
    held, before, after = site.tracker.latest.get(write.path), write.before, write.after
    if same(held, after):
        return True
    if not (held and before and after) or held[1:4] != after[1:4] or {held.kind, before.kind} != {"file"}:
        return False
    old, ours, theirs = (Text.of(site.blobs.get(entry.digest)) for entry in (before, after, held))
    if not (old and ours and theirs):
        return False
    edits = hunks(ours.lines, theirs.lines)
    return not any(e.start <= h.end and h.start <= e.end for h in hunks(ours.lines, old.lines) for e in edits)


def _is_torn(found: bytes, one: bytes, other: bytes) -> bool:
    """Whether it is what a write of one over the other leaves when it is cut short."""
    for new, old in ((one, other), (other, one)):
        written = next(
            (at for at, (a, b) in enumerate(zip(found, new, strict=False)) if a != b), min(len(found), len(new))
        )
        if len(found) >= min(len(new), len(old)) and found[written:] == old[written:]:
            return True
    return False


def _merged(old: bytes, ours: bytes, theirs: bytes) -> bytes:
    before, after, now = Text.of(old), Text.of(ours), Text.of(theirs)
    return now.saved(take_back(before.lines, after.lines, now.lines)) if before and after and now else theirs


def _read(site: Site, root: Path, path: str) -> Entry | None:
    folder = (root / path).parent
    if os.path.realpath(folder) != str(folder):
        raise Conflict(f"the folder of {path} has become a link")
    try:
        return read_entry(str(root / path), site.blobs)
    except OSError as error:
        raise Untouched(error.errno, error.strerror) from None


def _make_folders(site: Site, root: Path, path: str) -> None:
    """A lost folder comes back with the mode and owner that it had when healthy."""
    for name in reversed(Path(path).parents):
        if not (root / name).exists():
            known = site.generations.folder(str(name))
            (root / name).mkdir(0o700 if known else 0o777)
            if known:
                _set_mode(root / name, known)


def _replace(site: Site, path: Path, held: Entry | None, entry: Entry | None) -> None:
    parked = site.home / "parked" / site.blobs.digest(os.fsencode(path))
    if entry is None:
        _park(path, parked)
        path.unlink()
    elif held is None and same(read_entry(str(parked), site.blobs), entry):
        os.link(parked, path, follow_symlinks=False)
        parked.unlink()
    elif held and held.digest == entry.digest and held.kind == entry.kind:
        _set_mode(path, entry)
    else:
        data = site.blobs.get(entry.digest)
        # Python and PHP trust a compiled copy whose source has the same size and the same whole second.
        last = max(site.mtimes.get(path, 0), path.lstat().st_mtime if held else time.time())
        site.mtimes[path] = mtime = max(time.time(), math.floor(last) + 1)
        if not (held and held.kind == entry.kind == "file" and _overwrite(path, data, entry, mtime)):
            _swap_in(path, data, entry, mtime, replace=held is not None)
    sync(path.parent)


def _park(path: Path, parked: Path) -> None:
    """A file with other names must come back as the same file. That takes a state folder on its file system."""
    if path.lstat().st_nlink > 1:
        with contextlib.suppress(OSError):
            parked.parent.mkdir(exist_ok=True)
            parked.unlink(missing_ok=True)
            os.link(path, parked, follow_symlinks=False)


def _overwrite(path: Path, data: bytes, entry: Entry, mtime: float) -> bool:
    """In place, which keeps hard links, ACLs, labels and a container's view of a mounted file."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.ETXTBSY):
            return False
        raise
    with open(descriptor, "wb") as file:
        file.write(data)
        file.truncate()
        _set_mode(path, entry)
        try:
            os.utime(descriptor, (mtime, mtime))
        except PermissionError:  # only the owner may name a time, so wait for it
            time.sleep(min(max(0, mtime - time.time()) + 0.02, 2))
            os.utime(descriptor)
        os.fsync(descriptor)
    return True


def _swap_in(path: Path, data: bytes, entry: Entry, mtime: float, replace: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(DRAFT + secrets.token_hex(8))
    try:
        if entry.kind == "link":
            os.symlink(data, draft)
        else:
            with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                file.write(data)
                file.flush()
                os.utime(file.fileno(), (mtime, mtime))
                os.fsync(file.fileno())
        _set_mode(draft, entry)
        if replace:
            os.replace(draft, path)
        else:
            os.link(draft, path, follow_symlinks=False)  # unlike a rename, it fails if somebody got there first
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _set_mode(path: Path, entry: Entry) -> None:
    info = path.lstat()
    if (info.st_uid, info.st_gid) != entry.owner:
        os.chown(path, *entry.owner, follow_symlinks=False)
    if entry.kind != "link" and path.lstat().st_mode & 0o7777 != entry.mode:
        path.chmod(entry.mode)
