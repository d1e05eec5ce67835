"""The socket's own MCP endpoint, held to what the SDK does with the same tools."""

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from mayday.config import LiveConfig
from mayday.models.schemas import spec
from mayday.state import State
from mayday.tools.api import client
from mayday.tools.api.client import ToolRefused, Tools, ToolsUnreachable
from mayday.tools.server import reader, serving
from mayday.tools.server.endpoint import Endpoint
from mayday.tools.server.sites import Sites
from tests.support.apps.shop import write_toml

URL = "http://localhost/mcp"


def http_to(app):
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(app))


@pytest.fixture
def sites(tmp_path, shop):
    config = LiveConfig(write_toml(tmp_path / "mayday.toml", [shop.settings()]))
    return Sites(config, State(tmp_path / "state").prepare())


async def test_the_sdk_can_call_the_endpoint_and_a_model_is_offered_the_same_tools(sites):
    async def offered(server):
        tools = (await server.list_tools()).tools
        return {each.name: spec(each.name, each.description, each.input_schema) for each in tools}

    stream = streamable_http_client(URL, http_client=http_to(serving.build(sites)))
    async with Client(stream, mode="2026-07-28") as ours, Client(reader.build(sites)) as theirs:
        mine, expected = await offered(ours), await offered(theirs)
        assert all(mine[tool.__name__] == expected[tool.__name__] for tool in serving.READING)
        assert (await ours.call_tool("service_info", {"service": "shop"})).structured_content


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("config_read", {"path": "conf/app.conf", "unknown": 1}),
        ("config_read", {"path": "../outside"}),
        ("config_read", {"path": ["hunter2"]}),
        ("code_read", {}),
        ("log_search", {"pattern": "[1]"}),
        ("service_info", {"service": "nobody"}),
        ("no_such_tool", {}),
    ],
)
async def test_a_call_ends_as_it_would_with_the_sdk(sites, tool, arguments):
    arguments = {"service": "shop"} | arguments
    async with Client(reader.build(sites)) as theirs:
        result = await theirs.call_tool(tool, arguments)
    call = Tools(http_to(serving.build(sites))).call_raw(tool, arguments)
    if result.is_error:
        with pytest.raises(ToolRefused) as refusal:
            await call
        assert str(refusal.value) == result.content[0].text.removeprefix(f"Error executing tool {tool}: ")
    else:
        assert await call == result.structured_content


async def test_a_list_may_come_as_text_and_a_crash_is_not_quoted():
    async def crash(words: list[str], text: str | None = None):
        seen.append((words, text))
        raise KeyError("hunter2")

    endpoint, seen = Endpoint(), []
    endpoint.add_tool(crash)
    with pytest.raises(ToolRefused, match=r"^Error executing tool crash$"):
        await Tools(http_to(endpoint)).call_raw("crash", {"words": '["a"]', "text": "null"})
    assert seen == [(["a"], "null")]


@pytest.mark.parametrize(
    ("body", "code"), [(b"", -32600), (b"[1]", -32600), (b"\xff", -32600), (b'{"id": 1, "method": "x"}', -32601)]
)
async def test_what_is_no_call_gets_an_error(body, code):
    assert (await http_to(Endpoint()).post(URL, content=body)).json()["error"]["code"] == code


async def test_a_server_that_is_away_is_unreachable(sites):
    async with client.connect(sites.state.socket) as tools:
        with pytest.raises(ToolsUnreachable, match="did not answer patrol"):
            await tools.call_raw("patrol", {})
