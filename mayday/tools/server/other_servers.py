"""Other MCP servers' tools. They are reached from here, so that what they say is redacted and bounded."""

import asyncio
import base64
import json
import logging
import os
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ContentBlock, EmbeddedResource, ResourceLink, TextContent, TextResourceContents, Tool

from mayday.config.model import McpServer
from mayday.models.replies import storable, with_texts
from mayday.models.schemas import spec
from mayday.rules.value import clip
from mayday.tools.api.client import ToolRefused
from mayday.tools.api.messages import ForeignResult, ForeignTools
from mayday.tools.server.sites import Sites
from mayday.tools.site import Site

LONGEST_READ, LONGEST_RESULT, LONGEST_SCHEMA = 200_000, 4000, 1500
MOST_PAGES = 20
# The library would quote a server's malformed output, secrets and all, in Mayday's log.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


def _unfit(server: McpServer, name: str, tool: Tool | None) -> str | None:
    if tool is None:
        return f"{server.name} has no tool named {name}"
    if tool.annotations and not tool.annotations.read_only_hint:
        writes = tool.annotations.read_only_hint is False or tool.annotations.destructive_hint
        return f"{server.name} says that {name} writes, and no investigator holds such a tool" if writes else None
    return None


async def _listed(client: Client) -> dict[str, Tool]:
    found: dict[str, Tool] = {}
    cursor = None
    for _ in range(MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        found |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            break
    return found


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return "it did not answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__


def _clean(site: Site, text: str, limit: int) -> str:
    if len(text) > LONGEST_READ:  # the word that was cut could be half a secret
        text = text[:LONGEST_READ].rpartition(" ")[0] + " […]"
    return clip(site.vault.redact(storable(text)), limit)


def _learn_secrets(site: Site, server: McpServer) -> None:
    site.vault.learn_line("", server.url or " ".join(server.command or ()), "output")
    for name, value in (server.headers | server.env).items():
        site.vault.learn_line("", f"{name}: {value}")


def _as_text(block: ContentBlock) -> str:
    if isinstance(block, TextContent):
        return block.text
    if isinstance(block, ResourceLink):
        return f"A link to {block.name}, at {block.uri}. {block.description or ''}".strip()
    if not isinstance(block, EmbeddedResource):
        return f"({block.type}, which cannot be shown)"
    resource = block.resource
    if isinstance(resource, TextResourceContents):
        return f"{resource.uri}:\n{resource.text}"
    if re.match(r"text/|application/(.*\+)?(json|xml|yaml|toml)", resource.mime_type or ""):
        with suppress(ValueError):
            return f"{resource.uri}:\n{base64.b64decode(resource.blob).decode(errors='replace')}"
    return f"({resource.uri} holds binary data, which cannot be shown)"


@asynccontextmanager
async def _connected(site: Site, server: McpServer) -> AsyncIterator[Client]:
    """Connects anew for each call, so that no process or connection is kept while nothing is wrong."""
    folder = site.config_path.parent
    for word in server.command or ():
        if (inside := site.scope.inside(os.path.realpath(folder / word))) and site.area(inside):
            raise ToolRefused(f"{server.name} is not started, because a fix could change {inside}")
    try:
        async with asyncio.timeout(server.timeout), AsyncExitStack() as stack:
            if server.command:
                program, *words = server.command
                start = StdioServerParameters(command=program, args=words, env=server.env, cwd=folder)
                stream: Any = stdio_client(start, stack.enter_context(open(os.devnull, "w")))  # noqa: SIM115
            else:
                http = httpx2.AsyncClient(headers=server.headers, timeout=None, trust_env=False)
                stream = streamable_http_client(server.url or "", http_client=await stack.enter_async_context(http))
            yield await stack.enter_async_context(Client(stream, validate_tool_results=False))
    except (OSError, MCPError, httpx2.HTTPError, ValueError, RuntimeError, ExceptionGroup) as error:
        raise ToolRefused(f"{server.name} failed: {_clean(site, _cause(error), 300)}") from None


async def offered(site: Site, server: McpServer) -> ForeignTools:
    """Returns the named tools that the server offers, and why any is missing."""
    _learn_secrets(site, server)
    try:
        async with _connected(site, server) as client:
            listed = await _listed(client)
    except ToolRefused as error:
        return ForeignTools(problems=(str(error),))
    tools, problems = [], []
    for name in server.tools:
        if problem := _unfit(server, name, listed.get(name)):
            problems.append(problem)
            continue
        found = spec(server.alias(name), _clean(site, listed[name].description or "", 300), listed[name].input_schema)
        parameters = with_texts(found.parameters, lambda text: _clean(site, text, 200))
        if len(json.dumps(parameters)) > LONGEST_SCHEMA:
            problems.append(f"the arguments of {found.name} take more than {LONGEST_SCHEMA} characters to describe")
        else:
            tools.append(found.model_copy(update={"parameters": parameters}))
    return ForeignTools(tools=tuple(tools), problems=tuple(problems))


@dataclass
class OtherServers:
    sites: Sites

    async def _site(self, service: str) -> tuple[Site, list[McpServer]]:
        site = await asyncio.to_thread(self.sites.get, service)
        servers = [server for server in self.sites.config.current.mcp if server.serves(service)]
        for server in servers:
            _learn_secrets(site, server)
        return site, servers

    async def tools(self, service: str, names: list[str]) -> ForeignTools:
        site, servers = await self._site(service)
        wanted = [server for server in servers if {*map(server.alias, server.tools)} & {*names}]
        found = await asyncio.gather(*(offered(site, server) for server in wanted))
        return ForeignTools(
            tools=tuple(tool for each in found for tool in each.tools if tool.name in names),
            problems=tuple(problem for each in found for problem in each.problems),
        )

    async def call(self, service: str, tool: str, arguments: dict[str, Any]) -> ForeignResult:
        site, servers = await self._site(service)
        named = {server.alias(name): (server, name) for server in servers for name in server.tools}
        if tool not in named:
            raise ToolRefused(f"mayday.toml does not name {tool} for this service")
        server, name = named[tool]
        async with _connected(site, server) as client:
            problem = _unfit(server, name, (await _listed(client)).get(name))
            result = None if problem else await client.call_tool(name, arguments)
        if result is None:
            raise ToolRefused(problem)
        whole = "\n".join(map(_as_text, result.content)) or json.dumps(result.structured_content, ensure_ascii=False)
        text = await asyncio.to_thread(_clean, site, whole, LONGEST_RESULT)
        if result.is_error:
            raise ToolRefused(text)
        return ForeignResult(text=text)
