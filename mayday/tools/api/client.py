"""The way to the tool server, as an MCP client. The SDK is imported late: the page needs only the names here."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

if TYPE_CHECKING:
    from mcp import Client

PROTOCOL = "2026-07-28"  # it has no handshake, so a call finds a restarted server as it found the old one
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result", bound=BaseModel)


class ToolRefused(Exception):
    """The tool ran, and said no."""


class ToolsUnreachable(Exception):
    """The call may or may not have taken effect."""


class Tools:
    def __init__(self, client: "Client") -> None:
        self.client = client

    async def call_raw(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        from mcp import MCPError

        try:
            result = await self.client.call_tool(tool, to_jsonable_python(arguments))
        except MCPError as error:
            raise ToolsUnreachable(f"the tool server did not answer {tool}: {error}") from None
        if result.is_error:
            text = " ".join(block.text for block in result.content if block.type == "text")
            raise ToolRefused(text.removeprefix(f"Error executing tool {tool}: "))
        return dict(result.structured_content or {})

    async def call(
        self, tool: Callable[Arguments, Result], service: str, /, *_: Arguments.args, **arguments: Arguments.kwargs
    ) -> Result:
        """`tool` is a function of the table."""
        return result_of(tool, await self.call_raw(tool.__name__, {"service": service, **arguments}))


def result_of(tool: Callable[..., Result], answer: dict[str, Any]) -> Result:
    returns: type[Result] = tool.__annotations__["return"]
    return returns.model_validate(answer)


@asynccontextmanager
async def connect(socket: Path) -> AsyncIterator[Tools]:
    import httpx2
    from mcp import Client
    from mcp.client.streamable_http import streamable_http_client

    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=8)
    transport = httpx2.AsyncHTTPTransport(uds=str(socket), limits=limits, verify=False)
    async with httpx2.AsyncClient(transport=transport, timeout=None, trust_env=False) as http:
        stream = streamable_http_client("http://localhost/mcp", http_client=http, keep_open_on_network_error=True)
        async with Client(stream, mode=PROTOCOL, validate_tool_results=False) as client:
            yield Tools(client)
