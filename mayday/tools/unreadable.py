"""Finds what a glob could not see, because `glob` takes a folder that it cannot read for an empty one."""

import errno
import glob
import itertools
import os
from collections.abc import Iterable
from pathlib import Path, PurePath

_MISSING = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


def hidden(root: Path, patterns: Iterable[str], matched_before: Iterable[str]) -> dict[str, OSError]:
    """Tries the fixed start of each pattern, and each name that matched before. A missing name is not hidden."""
    errors: dict[str, OSError | None] = {name: _failure(root / name) for name in matched_before}
    for pattern in patterns:
        parts = PurePath(pattern).parts
        start = PurePath(*itertools.takewhile(lambda part: not glob.has_magic(part), parts))
        errors[str(start)] = _failure(root / start, as_folder=start.parts != parts)
    return {name: error for name, error in errors.items() if error}


def _failure(path: Path, as_folder: bool = False) -> OSError | None:
    try:
        if as_folder:
            os.scandir(path).close()
        os.stat(f"{path}/." if as_folder else path)
    except OSError as error:
        return None if error.errno in _MISSING else error
    return None
