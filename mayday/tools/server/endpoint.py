"""The two MCP methods that the tool server's socket answers: `tools/list` and `tools/call`.

Each request is one POST that stands alone. The SDK would serve them alike, but it takes 30 MB in each process.
"""

import contextlib
import inspect
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from mayday.tools.api.client import ToolRefused

Served = Callable[..., Awaitable[BaseModel]]
INVALID_REQUEST, METHOD_NOT_FOUND = -32600, -32601
log = logging.getLogger("mayday")


class _Params(BaseModel):
    name: str = ""
    arguments: dict[str, Any] | None = None


class _Call(BaseModel):
    id: int | str
    method: str
    params: _Params = _Params()


@dataclass(frozen=True)
class _Tool:
    run: Served
    arguments: type[BaseModel]
    read_only: bool

    def checked(self, given: dict[str, Any]) -> dict[str, Any]:
        fields = self.arguments.model_fields
        read = {name: _unquoted(given[name], field.annotation) for name, field in fields.items() if name in given}
        try:
            return dict(self.arguments.model_validate(read))
        except ValidationError as error:
            raise ToolRefused(str(error)) from None


def _unquoted(value: Any, wanted: Any) -> Any:
    """A model often sends a list, a table or `null` as a text that holds its JSON."""
    if isinstance(value, str) and wanted not in (str, str | None):
        with contextlib.suppress(ValueError, RecursionError):
            if not isinstance(parsed := json.loads(value), str | int | float):
                return parsed
    return value


def _failure(text: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": text}], "isError": True}


class Endpoint:
    """An ASGI app."""

    def __init__(self) -> None:
        self._tools: dict[str, _Tool] = {}

    def add_tool(self, tool: Served, read_only: bool = False) -> None:
        """The function's name, docstring and signature describe the tool. It refuses by raising ToolRefused."""
        fields: dict[str, Any] = {
            name: (each.annotation, ... if each.default is each.empty else each.default)
            for name, each in inspect.signature(tool, eval_str=True).parameters.items()
        }
        config = ConfigDict(hide_input_in_errors=True)  # an argument may hold a secret
        arguments = create_model(f"{tool.__name__}Arguments", __config__=config, **fields)
        self._tools[tool.__name__] = _Tool(tool, arguments, read_only)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with contextlib.suppress(ClientDisconnect):
            answer = {"jsonrpc": "2.0"} | await self._answer(await Request(scope, receive).body())
            await Response(json.dumps(answer), media_type="application/json")(scope, receive, send)

    async def _answer(self, body: bytes) -> dict[str, Any]:
        try:
            call = _Call.model_validate(json.loads(body))
        except (ValueError, RecursionError):
            return {"id": None, "error": {"code": INVALID_REQUEST, "message": "that is not a JSON-RPC request"}}
        if call.method == "tools/call":
            result = await self._call(call.params.name, call.params.arguments or {})
        elif call.method == "tools/list":
            result = {"tools": self._listed(), "ttlMs": 0, "cacheScope": "private"}
        else:
            return {"id": call.id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}
        return {"id": call.id, "result": result | {"resultType": "complete"}}

    def _listed(self) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "description": tool.run.__doc__ or "",
                "inputSchema": tool.arguments.model_json_schema(),
                "annotations": {"readOnlyHint": tool.read_only},
            }
            for name, tool in self._tools.items()
        ]

    async def _call(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if (tool := self._tools.get(name)) is None:
            return _failure(f"Unknown tool: {name}")
        try:
            result = await tool.run(**tool.checked(arguments))
            return {"content": [], "structuredContent": json.loads(result.model_dump_json(by_alias=True))}
        except ToolRefused as error:
            return _failure(str(error))
        except Exception:
            log.exception("Tool %r raised an unexpected exception", name)
            return _failure(f"Error executing tool {name}")  # the exception's own text is not redacted
