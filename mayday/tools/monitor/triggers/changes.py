"""Hears when a watched file, a release link or git's HEAD changes."""

import os
from collections.abc import Callable, Iterable
from functools import partial

from mayday.tools.monitor.triggers.listener import FOLDER, Listener, Watch

MOST_FOLDERS = 2000


class Changes:
    def __init__(self, listener: Listener, changed: Callable[[], None]) -> None:
        self._listener, self._changed = listener, changed
        self._names: dict[str, set[str]] = {}  # by folder
        self._watches: dict[str, Watch] = {}
        self._would_watch: Callable[[str], bool] = lambda _: False

    def follow(self, paths: Iterable[str], would_watch: Callable[[str], bool]) -> None:
        """`would_watch` says whether a new file belongs to the service. The shortest paths go first."""
        names: dict[str, set[str]] = {}
        for folder, name in map(os.path.split, paths):
            names.setdefault(folder, set()).add(name)
        self._names = {folder: names[folder] for folder in sorted(names, key=len)[:MOST_FOLDERS]}
        self._would_watch = would_watch
        # Every watch is made anew, because a deploy may have put another folder behind the same path.
        old, self._watches = self._watches, {}
        self.mend()
        for watch in old.values():
            self._listener.drop(watch)

    def mend(self) -> None:
        """Watches again each folder that has been replaced, or that lost its watch in a flood."""
        for folder in self._names:
            is_lost = folder not in self._watches or not self._watches[folder].is_live
            if is_lost and (watch := self._listener.watch_path(folder, FOLDER, partial(self._heard, folder))):
                self._watches[folder] = watch

    def _heard(self, folder: str, name: str) -> None:
        if not name or name in self._names.get(folder, ()) or self._would_watch(os.path.join(folder, name)):
            self._changed()
