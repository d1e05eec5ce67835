"""Hears when one of a service's main processes ends."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from mayday.rules.host.kinship import PORT_FORWARDERS, Member
from mayday.rules.triggers import dead_after
from mayday.tools import commands
from mayday.tools.monitor.triggers.listener import Listener, Watch

MOST_PROCESSES = 4


class Death(NamedTuple):
    at: float  # in seconds since the epoch
    certain_at: float  # in monotonic time; until then a restart may be under way


class Exits:
    def __init__(self, listener: Listener, exited: Callable[[], None]) -> None:
        self._listener, self._exited = listener, exited
        self._watches: dict[tuple[int, str], Watch | None] = {}
        self.death: Death | None = None  # the latest, unless the service has been healthy since

    @property
    def is_outdated(self) -> bool:
        return any(watch and not watch.is_live for watch in self._watches.values())

    def follow(self, family: Sequence[Member]) -> None:
        """Workers come and go while all is well, so only a process whose parent is not in the family is followed."""
        pids = {member.pid for member in family}
        main = [member for member in family if member.parent not in pids][:MOST_PROCESSES]
        if [member.identity for member in main] == list(self._watches) and not self.is_outdated:
            return
        old = self._watches
        self._watches = {
            member.identity: self._listener.watch_process(member.pid, partial(self._heard, member))
            for member in main
            if commands.birth(member.pid) == member.born
        }
        for watch in old.values():
            self._listener.drop(watch)

    def _heard(self, member: Member, status: int | None) -> None:
        # A container that is being made anew has no process at all for a while, so its forwarder's end proves nothing.
        seconds = None if member.name.startswith(PORT_FORWARDERS) else dead_after(status)
        self.death = None if seconds is None else Death(time.time(), time.monotonic() + seconds)
        self._exited()
