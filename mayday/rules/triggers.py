"""How soon, and how often, something that happens to a service may start a patrol."""

import signal
from dataclasses import dataclass
from typing import Literal, get_args

Trigger = Literal["exit", "change", "error"]
TRIGGERS: tuple[Trigger, ...] = get_args(Trigger)

RESTART_GAP = 0.25  # most restarts have begun their new process within this many seconds of the old one's end
SLOW_RESTART_GAP = 1.5  # many scripts sleep for a second between the two
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)
_STOPPED = {0, *(-number for number in _STOP_SIGNALS), *(128 + number for number in _STOP_SIGNALS)}
DELAYS: dict[Trigger, float] = {"exit": RESTART_GAP, "change": 0.1, "error": 0}  # one save is several events
FOLLOW_UPS = (0.4, 1.0, 2.0, 3.5)  # seconds; a change often breaks a service only at the reload that follows it
SHORTEST_GAP = 0.25
BURST = 12
REFILL_SECONDS = 10


def dead_after(status: int | None) -> float | None:
    """For how long a process that ended with this status must stay away to be known dead.

    It is None if somebody stopped the process, because they may be about to start it again.
    """
    return SLOW_RESTART_GAP if status is None else None if status in _STOPPED else RESTART_GAP


@dataclass(frozen=True)
class Allowance:
    """One trigger may start `BURST` patrols in a row. In a flood it then starts one in each `REFILL_SECONDS`."""

    full_at: float = float("-inf")  # when all that was spent will have been earned again
    last_at: float = float("-inf")

    @property
    def next_at(self) -> float:
        return max(self.last_at + SHORTEST_GAP, self.full_at - (BURST - 1) * REFILL_SECONDS)

    def has_plenty(self, now: float) -> bool:
        """A follow-up is only a guess, so it leaves half of the allowance to real changes."""
        return self.full_at - now < BURST / 2 * REFILL_SECONDS

    def spent(self, now: float) -> "Allowance":
        return Allowance(max(self.full_at, now) + REFILL_SECONDS, now)
