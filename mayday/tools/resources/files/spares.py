"""Holds on to the disk space that a revert will need, because the disk may fill while a fix is in place."""

import contextlib
import ctypes
import errno
import os
from pathlib import Path

NO_SPACE = (errno.ENOSPC, errno.EDQUOT)
MOST_SPARES = 200  # each takes a file descriptor
_KEEP_SIZE = 1  # FALLOC_FL_KEEP_SIZE
_spares: dict[Path, tuple[int, str]] = {}  # a file -> the descriptor and digest of its old content


def hold(path: Path, digest: str, data: bytes) -> None:
    """Copies a file's content to a nameless file beside it, which no program can find and no crash leaves behind.

    Raises OSError if the disk is full. Where the system has no nameless files, it does nothing.
    """
    release(path)
    if not hasattr(os, "O_TMPFILE") or len(_spares) >= MOST_SPARES:
        return
    try:
        _spares[path] = (os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o600), digest)
        with open(_spares[path][0], "wb", closefd=False) as file:
            file.write(data)
        os.fsync(_spares[path][0])
    except OSError as error:
        release(path)
        if error.errno in NO_SPACE:
            raise


def release(path: Path) -> bool:
    """Frees a spare. Returns whether there was one."""
    if spare := _spares.pop(path, None):
        os.close(spare[0])
    return spare is not None


def give_name(path: Path, digest: str, name: Path) -> bool:
    """Turns the spare of `path` into a real file, which takes no new block. Returns whether it could."""
    descriptor, held = _spares.get(path, (0, ""))
    if held != digest:
        return False
    try:
        # Only with a folder's descriptor does Python ask the kernel to follow the link. An absolute path ignores it.
        os.link(f"/proc/self/fd/{descriptor}", name, src_dir_fd=descriptor)
    except OSError:
        return False
    return release(path)


def keep_blocks(path: Path, descriptor: int, size: int) -> None:
    """Lets a shortened file keep its blocks, so that it can grow back in place even after a crash of Mayday."""
    if path in _spares:
        with contextlib.suppress(AttributeError):  # not Linux
            ctypes.CDLL(None).fallocate(descriptor, _KEEP_SIZE, ctypes.c_int64(0), ctypes.c_int64(size))
