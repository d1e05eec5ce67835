"""The `file` and `ping` checks: a job has left a sign of life lately."""

import glob
import os
import time
from pathlib import Path

from mayday.config import Check
from mayday.tools.monitor.checks.reading import Reading
from mayday.tools.monitor.pings import Pings


def ask_file(check: Check, root: Path) -> Reading:
    assert check.file
    paths = glob.glob(check.file, root_dir=root, recursive=True, include_hidden=True)
    found = [info for name in paths if (info := _stat(root / name))]
    times = [info.st_mtime for info in found if info.st_size >= (check.min_size or 0)]
    files = f"{check.file} with at least {check.min_size} bytes" if check.min_size else check.file
    if not times:
        return Reading("stale", f"no file matches {files}")
    return _aged(check, f"the newest file of {files}", max(times))


def ask_ping(check: Check, pings: Pings | dict[str, float]) -> Reading:
    return _aged(check, "the last ping", pings.setdefault(check.name, time.time()))


def _aged(check: Check, what: str, since: float) -> Reading:
    assert check.max_age
    if (age := time.time() - since) > check.max_age:
        return Reading("stale", f"{what} is {age:.0f} s old, over the limit of {check.max_age:g} s")
    return Reading("ok")


def _stat(path: Path) -> os.stat_result | None:
    """A job may prune its old files between the listing and this."""
    try:
        return path.stat()
    except OSError:
        return None
