"""Counts the files that any process opens in some folders. Linux only."""

import ctypes
import os
import struct
from collections.abc import Iterable
from pathlib import Path

IN_OPEN, IN_ISDIR = 0x20, 0x40000000
_EVENT = struct.Struct("iIII")  # watch, mask, cookie, and the length of the name that follows


class Opens:
    def __init__(self, folders: Iterable[Path]) -> None:
        libc = ctypes.CDLL(None, use_errno=True)
        self._queue = libc.inotify_init1(os.O_NONBLOCK)
        if any(libc.inotify_add_watch(self._queue, os.fsencode(folder), IN_OPEN) < 0 for folder in folders):
            raise OSError(ctypes.get_errno(), "inotify cannot watch the folders")

    def count(self) -> int:
        """Since the last call. The kernel queues 16,384 events by default, so a large count is a floor."""
        opened = 0
        while True:
            try:
                events, at = os.read(self._queue, 1 << 20), 0
            except BlockingIOError:
                return opened
            while at < len(events):
                _, mask, _, length = _EVENT.unpack_from(events, at)
                opened += mask & (IN_OPEN | IN_ISDIR) == IN_OPEN
                at += _EVENT.size + length

    def close(self) -> None:
        os.close(self._queue)
