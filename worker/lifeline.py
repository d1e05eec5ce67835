"""Tells people of an outage while no incident can open. It needs neither the store nor Temporal."""

import asyncio
import contextlib
import logging
import secrets
import time
from dataclasses import dataclass, field

from mayday.config import LiveConfig
from mayday.notices import paging, sending
from mayday.notices.message import Message
from mayday.state import State
from mayday.store.tables import now
from mayday.store.views import iso
from mayday.tools.api import client, table

POLL_SECONDS = 2
PATIENCE = 20  # seconds past a patrol's deadline, in which a restart of Temporal or the store goes unremarked
LOOK_SECONDS = 30  # on top of the service's slowest check
log = logging.getLogger("mayday")


@dataclass
class Alarm:
    id: str
    opened_at: str | None
    told: set[str] = field(default_factory=set)  # the targets that have had it


@dataclass
class Lifeline:
    config: LiveConfig
    state: State
    deadlines: dict[str, float] = field(default_factory=dict)  # by when each service's next patrol must be on record
    _alarms: dict[str, Alarm] = field(default_factory=dict)

    async def run(self) -> None:
        async with client.connect(self.state.socket) as tools:
            while True:
                await asyncio.sleep(POLL_SECONDS)
                services = self.config.current.service
                looks = (self._look(tools, each.name, each.longest_check) for each in services)
                for error in filter(None, await asyncio.gather(*looks, return_exceptions=True)):
                    log.warning("cannot tell people that patrols are late: %r", error)

    async def _look(self, tools: client.Tools, name: str, longest_check: float) -> None:
        is_late = time.time() > self.deadlines.setdefault(name, time.time() + PATIENCE) + PATIENCE
        if not is_late and name not in self._alarms:
            return
        try:
            async with asyncio.timeout(longest_check + LOOK_SECONDS):
                health = (await tools.call(table.observe, name, until="once")).health
            failure = None if health.healthy else health.summary
        except (client.ToolRefused, client.ToolsUnreachable, TimeoutError):
            failure = "Mayday cannot run the checks, so the service may or may not be well"
        if failure and is_late:
            if name not in self._alarms:
                self._alarms[name] = Alarm(f"{name}-unrecorded-{secrets.token_hex(2)}", iso(now()))
                log.warning("%s: no incident can open, because patrols are late: %s", name, failure)
            await self._send(name, self._alarms[name], "trouble", failure)
        elif not failure and (alarm := self._alarms.pop(name, None)):
            await self._send(name, Alarm(alarm.id, alarm.opened_at), "recovered", "every check passes")

    async def _send(self, name: str, alarm: Alarm, event: str, summary: str) -> None:
        """A target that does not take the alarm is tried again at the next look."""
        reason = (
            "Mayday's patrols are late, so it can neither open an incident nor fix anything. The usual cause is a full"
            f" disk, or that its store or Temporal is down. Its state is in {self.state.folder}."
        )
        ended = event == "recovered"
        incident = {"id": alarm.id, "service": name, "opened_at": alarm.opened_at, "approval": None, "diagnosis": None}
        incident |= {"status": event if ended else "inconclusive", "closed_at": iso(now()) if ended else None}
        incident |= {"summary": summary, "category": "", "reason": "" if ended else reason}
        message = Message(id=f"{alarm.id}-{event}", event=event, incident=incident)
        for key, target in sending.by_id(self.config.current.notify).items():
            if key not in alarm.told and paging.wants(target, event):
                with contextlib.suppress(sending.Undelivered):
                    await sending.send(target, message)
                    alarm.told.add(key)
