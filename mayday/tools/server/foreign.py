"""The tools that reach other MCP servers. They load the SDK at first use, because few settings name such a server."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from mayday.tools.api.messages import ForeignResult, ForeignTools
from mayday.tools.server.sites import Sites

if TYPE_CHECKING:
    from mayday.tools.server.other_servers import OtherServers


@dataclass
class Foreign:
    sites: Sites

    def _servers(self) -> "OtherServers":
        from mayday.tools.server.other_servers import OtherServers

        return OtherServers(self.sites)

    async def foreign_tools(self, service: str, names: list[str]) -> ForeignTools:
        """The schemas of these tools of other servers, and why any is missing."""
        return await (await asyncio.to_thread(self._servers)).tools(service, names)

    async def foreign_call(self, service: str, tool: str, arguments: dict[str, Any]) -> ForeignResult:
        """Calls a tool that mayday.toml names. Handles in the arguments stay handles."""
        return await (await asyncio.to_thread(self._servers)).call(service, tool, arguments)
