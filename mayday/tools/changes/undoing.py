"""Runs `mayday undo` through the tool server, or directly if no tool server is running."""

import asyncio
import contextlib
import time
from pathlib import Path

from mayday.config import ConfigError, Service, load
from mayday.errors import UsageError
from mayday.state import State
from mayday.tools.api import table
from mayday.tools.api.client import ToolsUnreachable, connect
from mayday.tools.api.messages import Undone
from mayday.tools.changes import operations
from mayday.tools.changes.changer import Changer
from mayday.tools.site import Site, stored_services

PATIENCE = 15  # seconds to wait for a tool server that holds the lock, but is starting or stopping


def undo_everywhere(config: Path, state: State, incident: str | None) -> list[Undone]:
    services = stored_services(state)
    with contextlib.suppress(ConfigError):  # a wrong mayday.toml must not stand between a person and an undo
        services |= {
            service.name: service for service in load(config, outward=False).service if service.name in services
        }
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        if lock := state.lock("tools"):
            with lock:
                return [
                    operations.undo(Changer(Site(service, state, config)), incident) for service in services.values()
                ]
        if (results := asyncio.run(_ask_server(state, list(services.values()), incident))) is not None:
            return results
        time.sleep(0.2)
    raise UsageError(f"a tool server holds {state.folder} but does not answer; stop it, and try again")


async def _ask_server(state: State, services: list[Service], incident: str | None) -> list[Undone] | None:
    async with connect(state.socket) as tools:
        try:
            return [await tools.call(table.undo, service.name, incident=incident) for service in services]
        except ToolsUnreachable:
            return None
