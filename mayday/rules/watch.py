"""The Watchman's decisions."""

from typing import Literal

from mayday.rules.health import Health
from mayday.rules.value import Value

RETELL_SECONDS = 10
LONGEST_RECOVERY_SECONDS = 900
LATE_GRACE_SECONDS = 5


class Standing(Value):
    """What the store knows of a service."""

    incident: str | None = None  # the id of the open incident
    status: str | None = None
    taken_by: str | None = None  # the person who has the open incident
    paused: bool = False
    dismissed: tuple[str, ...] = ()  # the signatures that a person dismissed
    alerts: int = 0  # how many alerts are firing and belong to no incident yet
    pings: dict[str, float] = {}  # noqa: RUF012 (pydantic copies defaults)

    @property
    def heeds_triggers(self) -> bool:
        """While Mayday works on a service, the exits, changes and errors are mostly of its own making."""
        return not self.paused and self.status not in ("investigating", "verifying")


class Told(Value):
    """What the open incident last heard from the Watchman."""

    incident: str = ""
    news: str = ""
    at: float = 0
    times: int = 0


def news_of(health: Health, standing: Standing, stuck: bool) -> str:
    return f"{health.signature} {health.state} {standing.paused} {standing.alerts} {stuck} {bool(standing.taken_by)}"


def next_step(
    health: Health, standing: Standing, told: Told, stuck: bool, now: float
) -> Literal["open", "tell"] | None:
    if standing.incident is None:
        failing = not health.healthy and health.signature not in standing.dismissed
        return "open" if (failing or standing.alerts or stuck) and not standing.paused else None
    if told.incident != standing.incident:
        return "tell"
    # Every signal adds to the incident's history, so a service that flaps for weeks is reported less and less often.
    silence = now - told.at
    if silence < (0 if told.times < 50 else 30 if told.times < 200 else 3600):
        return None
    waits_to_recover = health.healthy and standing.status in ("inconclusive", "awaiting_approval")
    if news_of(health, standing, stuck) != told.news or (waits_to_recover and silence > RETELL_SECONDS):
        return "tell"
    return None


def recovery_seconds(soak: float, recent_recoveries: int) -> float:
    """How long the checks must pass before `recovered`. It grows, so that a flapping service keeps one incident."""
    if not recent_recoveries:
        return soak
    return max(soak, min(max(soak, 2) * 4.0 ** min(recent_recoveries, 8), LONGEST_RECOVERY_SECONDS))


def patrol_deadline(now: float, interval: float, longest_check: float) -> float:
    """A patrol is late after two intervals, with time for a failure's rechecks."""
    return now + 2 * interval + 3 * longest_check + LATE_GRACE_SECONDS
