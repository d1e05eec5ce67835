"""The triggers of one service, and how soon and how often each may start a patrol."""

import time
from collections.abc import Callable
from functools import partial

from mayday.rules.triggers import DELAYS, FOLLOW_UPS, TRIGGERS, Allowance, Trigger
from mayday.tools.monitor.triggers.changes import Changes
from mayday.tools.monitor.triggers.errors import Errors
from mayday.tools.monitor.triggers.exits import Exits
from mayday.tools.monitor.triggers.listener import Listener


class Triggers:
    def __init__(self, listener: Listener, fired: Callable[[Trigger], None], is_ours: Callable[[], bool]) -> None:
        """`is_ours` says that Mayday is changing the service itself, which must not use up an allowance."""
        self._listener, self._fired, self._is_ours = listener, fired, is_ours
        self._allowances = {trigger: Allowance() for trigger in TRIGGERS}
        self._firing = {trigger: partial(self._fire, trigger) for trigger in TRIGGERS}
        self._follow_ups: list[float] = []
        self.exits = Exits(listener, partial(self._heard, "exit"))
        self.changes = Changes(listener, partial(self._heard, "change"))
        self.errors = Errors(listener, partial(self._heard, "error"))
        self.followed: dict[Trigger, object] = {}  # what each one's list was made from, to tell when it is outdated

    def _heard(self, trigger: Trigger) -> None:
        if not self._is_ours():
            due = max(time.monotonic() + DELAYS[trigger], self._allowances[trigger].next_at)
            self._listener.call_at(due, self._firing[trigger])

    def _fire(self, trigger: Trigger) -> None:
        now = time.monotonic()
        self._allowances[trigger] = self._allowances[trigger].spent(now)
        self._fired(trigger)
        if trigger == "change":
            self._follow_ups = [now + seconds for seconds in FOLLOW_UPS]
            self._listener.call_at(self._follow_ups[0], self._follow_up)

    def _follow_up(self) -> None:
        now, allowance = time.monotonic(), self._allowances["change"]
        due, self._follow_ups = self._follow_ups[0] <= now, [at for at in self._follow_ups if at > now]
        if due and allowance.has_plenty(now):
            self._allowances["change"] = allowance.spent(now)
            self._fired("change")
        if self._follow_ups:
            self._listener.call_at(self._follow_ups[0], self._follow_up)

    def close(self) -> None:
        self.exits.follow(())
        self.changes.follow((), lambda _: False)
        self.errors.follow(())
        self.followed = {}
