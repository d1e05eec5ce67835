"""One patrol of a service, with the further looks that confirm a failure."""

import asyncio
import contextlib
import time
from dataclasses import dataclass

from activities.host import host, tool
from mayday.config import Service
from mayday.rules.confirming import Confirmation
from mayday.rules.watch import Standing
from mayday.tools.api import table
from mayday.tools.api.messages import Patrol


@dataclass
class Patroller:
    name: str
    _was_quick: bool = False  # the last patrol passed, in well under the time for which a failure must last

    async def rest(self, seconds: float) -> bool:
        """Waits for so long, or until one of the service's triggers fires. Returns whether one did."""
        triggered = host().triggered[self.name]
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await triggered.wait()
        has_fired = triggered.is_set()
        triggered.clear()
        return has_fired

    async def patrol(self, service: Service, standing: Standing, due: float) -> Patrol:
        """`due` is the time of the regular patrol. A failure that would open an incident is looked at again."""
        confirmation = Confirmation(service.interval, time.monotonic(), due)
        early, confirming = confirmation.began < due, not standing.incident and not standing.paused

        def look(early: bool) -> asyncio.Task[Patrol]:
            asked = tool(table.patrol, self.name, pings=standing.pings, early=early, confirming=confirming)
            return asyncio.create_task(asked)

        looks = [look(early)]
        try:
            # The second look at a service that has begun to hang does not wait for the first one's timeout.
            if confirming and self._was_quick and not (await asyncio.wait(looks, timeout=confirmation.seconds))[0]:
                looks.append(look(early=True))
            while True:
                patrol, now = await looks.pop(0), time.monotonic()
                health = patrol.health
                self._was_quick = bool(
                    health and health.healthy and now < confirmation.began + confirmation.seconds / 2
                )
                if not confirming or health is None or health.healthy or health.signature in standing.dismissed:
                    return patrol
                if (pause := confirmation.pause(patrol.signs, now)) is None:
                    return patrol
                if not looks:
                    await self.rest(pause)
                    looks.append(look(early))
        finally:
            for unneeded in looks:
                unneeded.cancel()
