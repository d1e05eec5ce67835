"""Changes one file, and only if it still holds what is expected."""

import contextlib
import errno
import math
import os
import secrets
import time
from pathlib import Path

from mayday.disk import sync
from mayday.rules.text import diff
from mayday.rules.text.diff import hunks
from mayday.rules.text.encoding import Text
from mayday.tools.resources.driver import Context
from mayday.tools.resources.errors import Untouched, WriteConflict
from mayday.tools.resources.files import spares
from mayday.tools.resources.files.tree import read_entry
from mayday.tools.snapshots.entry import Entry, same
from mayday.tools.snapshots.history import Write

DRAFT = ".mayday-"
_mtimes: dict[Path, float] = {}  # the last time that Mayday gave each file


def secure_revert(context: Context, write: Write) -> None:
    """Only a write that gives blocks away can leave its revert without room."""
    before, after, path = write.before, write.after, Path(write.place) / write.path
    if before is None or before.kind != "file":
        return
    old, kept = context.blobs.get(before.digest), len(context.blobs.get(after.digest)) if after else 0
    try:
        block = os.statvfs(path.parent).f_frsize
        if math.ceil(kept / block) < math.ceil(len(old) / block):
            spares.hold(path, before.digest, old)
    except OSError as error:
        if error.errno in spares.NO_SPACE:
            raise Untouched(error.errno, f"{error.strerror}, so there would be no room to take it back") from None


def release_revert(write: Write) -> None:
    spares.release(Path(write.place) / write.path)


def put(context: Context, write: Write) -> None:
    root = Path(write.place)
    if not same(held := _read(context, root, write.path), write.before):
        raise WriteConflict.at(write.path)
    if held is None:
        _make_folders(context, root, write.path)
    _replace(context, root / write.path, held, write.after)


def take_back(context: Context, write: Write, interrupted: bool) -> bool:
    try:
        return _take_back(context, write, interrupted)
    except OSError as error:
        if error.errno in spares.NO_SPACE and spares.release(Path(write.place) / write.path):
            return _take_back(context, write, interrupted=True)
        raise


def _take_back(context: Context, write: Write, interrupted: bool) -> bool:
    before, after, root = write.before, write.after, Path(write.place)
    path, held = root / write.path, _read(context, root, write.path)
    if interrupted:
        for draft in path.parent.glob(f"{DRAFT}{'[0-9a-f]' * 16}"):
            draft.unlink()
    if same(held, before):
        return False
    if same(held, after):
        _replace(context, path, held, before)
        return False
    if held and held.kind == "opaque" and after and after.kind == "file" and not os.access(path, os.R_OK):
        raise Untouched(errno.EACCES, os.strerror(errno.EACCES))  # it may still hold the trial's text
    if not (held and before and after) or {held.kind, before.kind, after.kind} != {"file"}:
        return True
    old, ours, theirs = (context.blobs.get(entry.digest) for entry in (before, after, held))
    torn = interrupted and _is_torn(theirs, old, ours)
    merged = Entry(
        before.digest if torn or theirs == ours else context.blobs.put(_merged(old, ours, theirs)),
        before.mode if held.mode == after.mode else held.mode,
        before.owner if held.owner == after.owner else held.owner,
    )
    if not same(merged, held):
        _replace(context, path, held, merged)
    return not torn


def still_stands(context: Context, write: Write, held: Entry | None) -> bool:
    """A write is still in place even if other lines of its file have been edited since."""
    before, after = write.before, write.after
    if same(held, after):
        return True
    if not (held and before and after) or held[1:4] != after[1:4] or {held.kind, before.kind} != {"file"}:
        return False
    old, ours, theirs = (Text.of(context.blobs.get(entry.digest)) for entry in (before, after, held))
    if not (old and ours and theirs):
        return False
    edits = hunks(ours.lines, theirs.lines)
    return not any(e.start <= h.end and h.start <= e.end for h in hunks(ours.lines, old.lines) for e in edits)


def _is_torn(found: bytes, one: bytes, other: bytes) -> bool:
    """Returns whether `found` is what an interrupted write of one version over the other would leave."""
    for new, old in ((one, other), (other, one)):
        written = next(
            (at for at, (a, b) in enumerate(zip(found, new, strict=False)) if a != b), min(len(found), len(new))
        )
        if len(found) >= min(len(new), len(old)) and found[written:] == old[written:]:
            return True
    return False


def _merged(old: bytes, ours: bytes, theirs: bytes) -> bytes:
    before, after, now = Text.of(old), Text.of(ours), Text.of(theirs)
    return now.saved(diff.take_back(before.lines, after.lines, now.lines)) if before and after and now else theirs


def _read(context: Context, root: Path, path: str) -> Entry | None:
    folder = (root / path).parent
    if os.path.realpath(folder) != str(folder):
        raise WriteConflict(f"the folder of {path} has become a link")
    try:
        return read_entry(str(root / path), context.blobs)
    except OSError as error:
        raise Untouched(error.errno, error.strerror) from None


def _make_folders(context: Context, root: Path, path: str) -> None:
    """A lost folder comes back with the mode and owner that it had when healthy."""
    for name in reversed(Path(path).parents):
        if not (root / name).exists():
            known = context.generations.folder(str(name))
            (root / name).mkdir(0o700 if known else 0o777)
            if known:
                _set_mode(root / name, known)


def _replace(context: Context, path: Path, held: Entry | None, entry: Entry | None) -> None:
    parked = context.home / "parked" / context.blobs.digest(os.fsencode(path))
    if entry is None:
        _park(path, parked)
        path.unlink()
    elif held is None and same(read_entry(str(parked), context.blobs), entry):
        os.link(parked, path, follow_symlinks=False)
        parked.unlink()
    elif held and held.digest == entry.digest and held.kind == entry.kind:
        _set_mode(path, entry)
    else:
        data = context.blobs.get(entry.digest)
        # Python and PHP trust a compiled copy whose source has the same size and the same whole second.
        last = max(_mtimes.get(path, 0), path.lstat().st_mtime if held else time.time())
        _mtimes[path] = mtime = max(time.time(), math.floor(last) + 1)
        old = context.blobs.get(held.digest) if held and held.kind == entry.kind == "file" else None
        if old is None or not _overwrite(path, data, old, entry, mtime):
            _swap_in(path, data, entry, mtime, replace=held is not None)
    sync(path.parent)


def _park(path: Path, parked: Path) -> None:
    """Keeps a hard link to a file that has other names, so that it can come back as the same file.

    This works only if the state folder is on the same file system.
    """
    if path.lstat().st_nlink > 1:
        with contextlib.suppress(OSError):
            parked.parent.mkdir(exist_ok=True)
            parked.unlink(missing_ok=True)
            os.link(path, parked, follow_symlinks=False)


def _overwrite(path: Path, data: bytes, old: bytes, entry: Entry, mtime: float) -> bool:
    """Writes in place, which keeps hard links, ACLs, labels and a container's view of a mounted file."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.ETXTBSY):
            return False
        raise
    with open(descriptor, "wb") as file:
        _write_whole(descriptor, data, old)
        file.seek(len(data))
        file.truncate()
        if len(data) < len(old):
            spares.keep_blocks(path, descriptor, len(old))
        _set_mode(path, entry)
        try:
            os.utime(descriptor, (mtime, mtime))
        except PermissionError:  # only the owner may set a file's time, so wait until that time comes
            time.sleep(min(max(0, mtime - time.time()) + 0.02, 2))
            os.utime(descriptor)
        os.fsync(descriptor)
    return True


def _write_whole(descriptor: int, data: bytes, old: bytes) -> None:
    """If the disk is full, it writes the old bytes back into the blocks that the file has already."""
    written = 0
    try:
        while written < len(data):
            written += os.pwrite(descriptor, data[written:], written)
    except OSError:
        os.pwrite(descriptor, old[:written], 0)
        os.ftruncate(descriptor, len(old))
        raise


def _swap_in(path: Path, data: bytes, entry: Entry, mtime: float, replace: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(DRAFT + secrets.token_hex(8))
    try:
        if entry.kind == "link":
            os.symlink(data, draft)
        elif spares.give_name(path, entry.digest, draft):
            os.utime(draft, (mtime, mtime))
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
