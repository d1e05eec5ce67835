"""One thread that hears from the kernel, for every service, of changed files and ended processes."""

import contextlib
import logging
import os
import resource
import selectors
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inotify_simple import INotify, flags

from mayday.tools.monitor.triggers.exit_status import exit_status

# A write to an open file is left out, or a log or a database beside the config would report each of its lines.
FOLDER = flags.CLOSE_WRITE | flags.ATTRIB | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
FOLDER |= flags.MOVE_SELF | flags.ONLYDIR
GROWTH = flags.MODIFY | flags.ONESHOT  # it reports once, so a busy log costs nothing until it is watched again
BATCH_SECONDS = 0.02
LONGEST_SLEEP = 1.0
FLOOD = 300  # a folder that reports more events than this in a second loses its watch
SHARE = 4  # Mayday takes at most a quarter of the user's watches and of its own open files
log = logging.getLogger("mayday")


@dataclass(eq=False)
class Watch:
    heard: Callable[[Any], None]  # is given a process's exit status, a file's name within a folder, or ""
    key: tuple[str, int]
    is_live: bool = True


class Listener:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._watches: dict[tuple[str, int], set[Watch]] = {}
        self._pidfds: dict[int, int] = {}
        self._timers: dict[Callable[[], None], float] = {}
        self._counts, self._counted_since = Counter[int](), 0.0
        self._complaints: set[str] = set()
        self._selector, self._is_closed = selectors.DefaultSelector(), False
        self._most_pidfds = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // SHARE
        self._inotify: INotify | None = None
        try:
            self._most_watches = int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // SHARE
            self._inotify = INotify()
            self._selector.register(self._inotify, selectors.EVENT_READ)
        except OSError as error:
            self._complain("files", error.strerror or "")
        threading.Thread(target=self._run, name="triggers", daemon=True).start()

    def close(self) -> None:
        self._is_closed = True

    def _complain(self, what: str, why: str) -> None:
        if what not in self._complaints:
            self._complaints.add(what)
            log.warning("Mayday cannot follow some %s (%s), so only its regular patrols see what they do", what, why)

    def watch_path(self, path: str, mask: int, heard: Callable[[str], None]) -> Watch | None:
        """Returns None if the path cannot be watched, which leaves it to the regular patrols."""
        with self._lock:
            if self._inotify is None or self._is_closed:
                return None
            if len(self._watches) >= self._most_watches:
                self._complain("files", "raise fs.inotify.max_user_watches")
                return None
            try:
                return self._added(("path", self._inotify.add_watch(path, mask)), heard)
            except (FileNotFoundError, NotADirectoryError, PermissionError):
                return None
            except OSError as error:
                self._complain("files", f"{error.strerror}; see fs.inotify.max_user_watches")
                return None

    def watch_process(self, pid: int, heard: Callable[[int | None], None]) -> Watch | None:
        with self._lock:
            if self._is_closed:
                return None
            if pid not in self._pidfds:
                if len(self._pidfds) >= self._most_pidfds:
                    self._complain("processes", "raise its limit of open files")
                    return None
                try:
                    self._pidfds[pid] = os.pidfd_open(pid)
                except OSError as error:
                    if not isinstance(error, ProcessLookupError):
                        self._complain("processes", error.strerror or "")
                    return None
                self._selector.register(self._pidfds[pid], selectors.EVENT_READ, pid)
            return self._added(("process", pid), heard)

    def _added(self, key: tuple[str, int], heard: Callable[[Any], None]) -> Watch:
        self._watches.setdefault(key, set()).add(watch := Watch(heard, key))
        return watch

    def drop(self, watch: Watch | None) -> None:
        with self._lock:
            if watch and watch.is_live and not self._is_closed:
                watch.is_live = False
                self._watches[watch.key].discard(watch)
                if not self._watches[watch.key]:
                    self._end(watch.key)

    def _end(self, key: tuple[str, int]) -> None:
        for watch in self._watches.pop(key, ()):
            watch.is_live = False
        kind, number = key
        if kind == "process":
            self._selector.unregister(self._pidfds[number])
            os.close(self._pidfds.pop(number))
        elif self._inotify:
            with contextlib.suppress(OSError):  # the kernel has ended it already
                self._inotify.rm_watch(number)

    def call_at(self, moment: float, function: Callable[[], None]) -> None:
        """Only for the listener's own thread. A function that is waiting already keeps its moment."""
        self._timers.setdefault(function, moment)

    def _run(self) -> None:
        while not self._is_closed:
            left = min(self._timers.values(), default=float("inf")) - time.monotonic()
            ready = self._selector.select(max(0, min(left, LONGEST_SLEEP)))
            try:
                self._take(ready)
                for function in [each for each, moment in self._timers.items() if moment <= time.monotonic()]:
                    del self._timers[function]
                    function()
            except Exception:  # one bad event must not end the triggers of every service
                log.exception("a trigger failed")
            if ready:
                time.sleep(BATCH_SECONDS)
        with self._lock:
            for key in list(self._watches):
                self._end(key)
            self._selector.close()
            if self._inotify:
                self._inotify.close()

    def _take(self, ready: list[tuple[selectors.SelectorKey, int]]) -> None:
        heard: list[tuple[Watch, object]] = []
        with self._lock:
            for source, _ in ready:
                if source.data is None:
                    heard += self._file_events()
                elif source.data in self._pidfds:
                    key, status = ("process", source.data), exit_status(source.data, self._pidfds[source.data])
                    heard += [(watch, status) for watch in self._watches[key]]
                    self._end(key)
        for watch, news in dict.fromkeys(heard):
            watch.heard(news)

    def _file_events(self) -> list[tuple[Watch, str]]:
        assert self._inotify
        if time.monotonic() > self._counted_since + 1:
            self._counts, self._counted_since = Counter(), time.monotonic()
        heard = []
        for event in self._inotify.read(0):
            if watches := self._watches.get(key := ("path", event.wd)):
                heard += [(watch, event.name) for watch in watches]
                self._counts[event.wd] += 1
                if event.mask & (flags.IGNORED | flags.MOVE_SELF | flags.MODIFY) or self._counts[event.wd] > FLOOD:
                    self._end(key)
        return heard
