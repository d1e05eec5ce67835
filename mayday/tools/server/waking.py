"""Carries the triggers of every service to the worker, which keeps one call open to hear of them."""

import asyncio
import contextlib
from functools import partial

from mayday.rules.triggers import Trigger
from mayday.tools.api.messages import Triggered
from mayday.tools.monitor.triggers.listener import Listener
from mayday.tools.monitor.triggers.service import Triggers
from mayday.tools.site import Site

LONGEST_CALL = 60


class Waker:
    def __init__(self) -> None:
        self._loop, self._listener = asyncio.get_running_loop(), Listener()
        self._fired: dict[str, Trigger] = {}
        self._ring = asyncio.Event()

    def close(self) -> None:
        self._listener.close()
        self._ring.set()

    def triggers_for(self, site: Site) -> Triggers:
        return Triggers(self._listener, partial(self._tell_loop, site.service.name), lambda: site.history.is_changing)

    def _tell_loop(self, service: str, trigger: Trigger) -> None:
        with contextlib.suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._note, service, trigger)

    def _note(self, service: str, trigger: Trigger) -> None:
        self._fired[service] = trigger
        self._ring.set()

    async def next_triggers(self) -> Triggered:
        """Waits until some service has a reason to be patrolled at once."""
        self._ring.set()  # ends the call of a worker that has died, which would take the triggers with it
        self._ring = ring = asyncio.Event()
        if not self._fired:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(ring.wait(), LONGEST_CALL)
        if ring is not self._ring:
            return Triggered()
        fired, self._fired = self._fired, {}
        return Triggered(by_service=fired)
