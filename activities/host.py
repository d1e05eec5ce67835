"""What every activity of one worker shares."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from pydantic import BaseModel
from temporalio import activity

from mayday.config import LiveConfig, Service
from mayday.rules.events import Event
from mayday.rules.status import Status
from mayday.rules.value import Value
from mayday.state import State
from mayday.store.connection import Store
from mayday.store.incident import incidents
from mayday.tools.api.client import Tools

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Result = TypeVar("Result", bound=BaseModel)
log = logging.getLogger("mayday")


class Ref(Value):
    """Names an incident."""

    incident: str
    service: str


@dataclass
class Host:
    config: LiveConfig
    store: Store
    tools: Tools
    state: State
    watches: dict[str, object] = field(default_factory=dict)  # each service's current Watchman
    triggered: dict[str, asyncio.Event] = field(default_factory=lambda: defaultdict(asyncio.Event))  # by service
    deadlines: dict[str, float] = field(default_factory=dict)  # by when each service's next patrol must be on record
    started_at: float = field(default_factory=time.time)
    failing_tasks: dict[str, int] = field(default_factory=dict)  # by incident, the first attempt seen of its task
    posted: set[str] = field(default_factory=set)  # the keys of the notices that a Watchman has posted
    _services: dict[str, Service] = field(default_factory=dict)

    def service(self, name: str) -> Service:
        """One that has just left mayday.toml is still found, so that its incident can end in order."""
        if found := self.config.current.service_named(name):
            self._services[name] = found
        return self._services[name]


current_host: ContextVar[Host] = ContextVar("host")


def host() -> Host:
    return current_host.get()


async def stored(
    query: Callable[Concatenate[Store, Arguments], Returned], *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Returned:
    """Runs one of the store's functions off the event loop."""
    return await asyncio.to_thread(query, host().store, *args, **kwargs)


async def tool(
    called: Callable[Arguments, Result], service: str, /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> Result:
    """Calls a tool of the table for one of Mayday's own steps. An investigator's calls go through the broker."""
    return await host().tools.call(called, service, *args, **kwargs)


def step_key(name: str) -> str:
    """The same in every attempt of this activity."""
    info = activity.info()
    return f"{info.workflow_run_id}/{info.activity_id}/{name}"


def announce(incident: str, text: str) -> None:
    line = "".join(char if char.isprintable() else " " for char in text.partition("\n")[0])
    log.info("%s  %s", incident, line[:200])


async def note(ref: Ref, event: Event, actor: str, text: str, status: Status | None = None, key: str = "") -> None:
    """Records an event once, however often the activity runs. Give `key` if one activity records a kind twice."""
    if await stored(incidents.record, ref.incident, step_key(key or event.kind), event.note(actor, text, status)):
        announce(ref.incident, text)


async def note_once(ref: Ref, key: str, event: Event, actor: str, text: str) -> None:
    """Records an event once in the whole incident, even if several activities come upon it."""
    if await stored(incidents.record, ref.incident, f"{event.kind}/{key}", event.note(actor, text)):
        announce(ref.incident, text)
