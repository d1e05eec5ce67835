"""Watches that a service's checks go on passing, for a soak or for a recovery."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from activities.host import host, tool
from mayday.rules.health import Health
from mayday.rules.value import Value
from mayday.tools.api import table

LONGEST_STEP = 5
POLL_SECONDS = 0.05
BLIND_SECONDS = 5  # a longer gap than planned between two looks means that nobody was watching


class Held(Value):
    health: Health
    in_place: bool = True
    cut_short: bool = False  # the checks pass, but were not watched to the end
    superseded: bool = False  # the checks fail for another cause than the incident's


async def hold(
    service: str,
    seconds: float,
    op: str | None = None,
    on_start: Callable[[], Awaitable[None]] | None = None,
    ends_early: Callable[[], Awaitable[bool]] | None = None,
) -> Held:
    """The checks must pass for so long, watched without a break. A retry begins again, and so does a gap."""
    settings = host().service(service)
    pause = min(settings.interval, LONGEST_STEP)
    began = last = time.time()
    told = None
    while True:
        observed = await (
            tool(table.tend_operation, service, op=op, until="once")
            if op
            else tool(table.observe, service, until="once")
        )
        now = time.time()
        if not 0 <= now - last <= pause + settings.longest_check + BLIND_SECONDS:
            began = now
        if op is None and observed.health.healthy and observed.health.untested:  # silence is no recovery
            began = now
        elif not observed.health.healthy or not observed.in_place or observed.health.at >= began + seconds:
            return Held(health=observed.health, in_place=observed.in_place)
        elif on_start and told != began:
            told = began
            await on_start()
        if ends_early and await ends_early():
            return Held(health=observed.health, cut_short=True)
        last = now
        await asyncio.sleep(max(0, min(pause, began + seconds - now)) or POLL_SECONDS)
