"""What will break a healthy service soon: a disk that is filling, and a certificate near its end."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from mayday.rules.value import Value

DAY = 86400
LEAST_SPAN, STRETCHES = 600, 3
CERTIFICATE_NOTICE, LAST_PART = 14 * DAY, 1 / 6  # clients renew when a third of the lifetime is left
QUIET_SECONDS = DAY  # a warning that comes back sooner is the same one, and nobody is told again


class EarlyWarning(Value):
    key: str  # the same for as long as it is about the same thing, while the figures in its text move
    text: str


class Remembered(EarlyWarning):
    ended_at: float | None = None


class Sample(NamedTuple):
    at: float
    free: int


def steady_loss(samples: Sequence[Sample]) -> float:
    """What is lost in a second: the least of three stretches of time, so that a single large write is no trend."""
    if len(samples) <= STRETCHES or samples[-1].at - samples[0].at < LEAST_SPAN:
        return 0
    ends = [samples[(len(samples) - 1) * step // STRETCHES] for step in range(STRETCHES + 1)]
    return max(
        0, min((old.free - new.free) / (new.at - old.at) if new.at > old.at else 0 for old, new in pairwise(ends))
    )


def fills_soon(samples: Sequence[Sample]) -> float | None:
    """The seconds until nothing is free, if that is less than a day."""
    rate = steady_loss(samples)
    return samples[-1].free / rate if rate and samples[-1].free < rate * DAY else None


def ends_soon(since: float, until: float, now: float) -> bool:
    return 0 < until - now < min(CERTIFICATE_NOTICE, (until - since) * LAST_PART)


def news(known: Sequence[Remembered], standing: Sequence[EarlyWarning], now: float) -> list[EarlyWarning]:
    """The warnings of which people have yet to hear."""
    told = {each.key for each in known if each.ended_at is None or each.ended_at > now - QUIET_SECONDS}
    return [each for each in standing if each.key not in told]


def remembered(known: Sequence[Remembered], standing: Sequence[EarlyWarning], now: float) -> list[Remembered]:
    keys = {each.key for each in standing}
    ended = (each.model_copy(update={"ended_at": each.ended_at or now}) for each in known if each.key not in keys)
    recent = [each for each in ended if (each.ended_at or now) > now - QUIET_SECONDS]
    return [*(Remembered(key=each.key, text=each.text) for each in standing), *recent]
