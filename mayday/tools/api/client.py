"""The way to the tool server: one POST for each call, so a call finds a restarted server as it found the old one."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import httpx2
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result", bound=BaseModel)


class ToolRefused(Exception):
    """The tool ran, and said no."""


class ToolsUnreachable(Exception):
    """The call may or may not have taken effect."""


class Tools:
    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http = http

    async def _request(self, method: str, params: dict[str, Any], failure: str) -> dict[str, Any]:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        body = json.dumps(to_jsonable_python(request, inf_nan_mode="null"))
        try:
            response = await self._http.post("http://localhost/mcp", content=body)
            answer = response.raise_for_status().json()
        except (httpx2.HTTPError, OSError, ValueError) as error:
            raise ToolsUnreachable(f"the tool server {failure}: {str(error) or type(error).__name__}") from None
        if "error" in answer:
            raise ToolsUnreachable(f"the tool server {failure}: {answer['error']['message']}")
        return dict(answer["result"])

    async def listed(self) -> list[dict[str, Any]]:
        """Returns each tool's `name`, `description` and `inputSchema`."""
        return list((await self._request("tools/list", {}, "did not list its tools"))["tools"])

    async def call_raw(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        result = await self._request("tools/call", {"name": tool, "arguments": arguments}, f"did not answer {tool}")
        if result.get("isError"):
            raise ToolRefused(" ".join(block["text"] for block in result["content"]))
        return dict(result["structuredContent"])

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
    limits = httpx2.Limits(max_connections=None, max_keepalive_connections=8)
    transport = httpx2.AsyncHTTPTransport(uds=str(socket), limits=limits, verify=False)
    async with httpx2.AsyncClient(transport=transport, timeout=None, trust_env=False) as http:
        yield Tools(http)
