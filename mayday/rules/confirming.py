"""When a failure has lasted long enough to open an incident."""

from dataclasses import dataclass
from typing import Literal

from mayday.rules.value import Value

LONGEST_CONFIRMATION = 3
AFTER_A_CHANGE = 0.5  # so long must a failure last that began with a change
LONGEST_RESTART = 10  # an early patrol follows a restart for at most this many seconds
SHORTEST_PAUSE, RESTART_PAUSE = 0.05, 0.15


class Signs(Value):
    """What a patrol can see of a failure, beyond the checks."""

    process: Literal["dead", "frozen", "restarting"] | None = None
    changed: bool = False  # the watched files, rows or deploy differ from the last healthy ones
    still_in: float = 0  # the seconds until they will have stood still for `quiet`


@dataclass
class Confirmation:
    interval: float
    began: float
    due: float  # when the regular patrol is due; it is later than `began` only if a trigger has started this one

    def __post_init__(self) -> None:
        self._since, self._looks = self.began, 0

    @property
    def seconds(self) -> float:
        """For how long a failure must last if nothing explains it."""
        return min(self.interval / 2, LONGEST_CONFIRMATION)

    def pause(self, signs: Signs, now: float) -> float | None:
        """Takes a failed patrol. Returns the seconds until the next look, or None if the failure is confirmed."""
        # Triggers see every restart, so they would page for ones that the regular patrols pass over.
        if signs.process == "restarting" and now < min(self.due, self.began + LONGEST_RESTART):
            pause = max(RESTART_PAUSE, (now - self.began) / 8)
            self._since, self._looks = now + pause, 0
            return pause
        self._looks += 1
        lasted = now - self._since
        left = self.seconds - lasted
        if signs.process in ("dead", "frozen"):
            left = min(left, signs.still_in)
            return max(SHORTEST_PAUSE, left) if left > 0 else None
        is_explained = signs.changed and signs.process is None
        if is_explained:
            left = min(left, max(signs.still_in, AFTER_A_CHANGE - lasted))
        if self._looks > 1 and left <= 0:
            return None
        return max(SHORTEST_PAUSE, left / 2 if self._looks == 1 and not is_explained else left)
