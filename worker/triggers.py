"""Wakes a service's Watchman when the tool server reports one of its triggers."""

import asyncio

from activities.host import Host
from mayday.tools.api.client import ToolRefused, ToolsUnreachable
from mayday.tools.api.messages import Triggered

RETRY_SECONDS = 0.25


async def keep_listening(host: Host) -> None:
    while True:
        try:
            triggered = Triggered.model_validate(await host.tools.call_raw("next_triggers", {}))
        except (ToolsUnreachable, ToolRefused):  # the regular patrols go on without it
            triggered = Triggered()
        for name in triggered.by_service:
            host.triggered[name].set()
        if not triggered.by_service:
            await asyncio.sleep(RETRY_SECONDS)
