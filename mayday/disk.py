"""Writes of Mayday's own files that a crash cannot tear."""

import contextlib
import os
import tempfile
from pathlib import Path

from mayday import reserve


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_durably(path: Path, data: bytes, replace: bool = True, flush: bool = True) -> None:
    """The file is whole or absent, and readable by its owner alone. With `flush`, it outlasts a power cut."""
    reserve.with_room(path, len(data), lambda: _write(path, data, replace, flush))


def _write(path: Path, data: bytes, replace: bool, flush: bool) -> None:
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".draft-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if flush:
                os.fsync(descriptor)
        with contextlib.suppress(FileExistsError):
            (os.replace if replace else os.link)(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    if flush:
        sync(path.parent)
