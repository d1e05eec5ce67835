"""The `disk` check: a file system has space and inodes left."""

import os
from pathlib import Path

from pydantic import ByteSize

from mayday.config.check import Check, least_free
from mayday.tools.monitor.checks.reading import Reading


def ask(check: Check, root: Path) -> Reading:
    path = root / (check.disk or "")
    try:
        usage = os.statvfs(path)
    except OSError as error:
        return Reading("disk", f"cannot look at {path}: {error.strerror}")
    free, total = usage.f_bavail * usage.f_frsize, usage.f_blocks * usage.f_frsize
    if free < least_free(check.min_free, total):
        sizes = " free of ".join(ByteSize(size).human_readable(separator=" ") for size in (free, total))
        return Reading("disk", f"the file system of {path} has {sizes}, below the limit of {check.min_free}")
    least_inodes = least_free(check.min_free, usage.f_files) if "%" in check.min_free else 1
    if usage.f_files and usage.f_favail < least_inodes:  # some file systems have no fixed number of inodes
        return Reading("disk", f"the file system of {path} has {usage.f_favail} of {usage.f_files} inodes free")
    return Reading("ok")
