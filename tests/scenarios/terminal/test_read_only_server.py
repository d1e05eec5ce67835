import asyncio
import re

import pytest
from mcp import Client, StdioServerParameters

from mayday.tools.server import serving
from tests.support import PROJECT
from tests.support.apps.shop import SECRET
from tests.support.processes import MAYDAY, environment


@pytest.mark.slow
async def test_an_editor_reads_a_running_mayday_over_stdio_and_can_change_nothing(shop, run_mayday, places):
    mayday = run_mayday(shop.settings())
    shop.break_code()
    incident = await asyncio.to_thread(mayday.await_approval)
    before = shop.files()
    arguments = [*MAYDAY[1:], "mcp", "--read-only", *places]
    async with Client(StdioServerParameters(command=MAYDAY[0], args=arguments, env=environment())) as client:

        async def ask(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error and SECRET not in str(result), result
            return result.structured_content

        offered = (await client.list_tools()).tools
        assert all(tool.annotations.read_only_hint for tool in offered)
        assert not {tool.name for tool in offered} & {tool.__name__ for tool in serving.OPERATING}
        rows = re.findall(r"(?m)^\| (`.*?) \|", (PROJECT / "docs/mcp.md").read_text())
        assert {tool.name for tool in offered} == set(re.findall(r"\w+", " ".join(rows)))
        assert (await client.call_tool("undo", {"service": "shop"})).is_error
        assert "no such incident" in str(await client.call_tool("show_incident", {"incident_id": "none"}))

        assert [(each["name"], each["state"]) for each in (await ask("list_services"))["items"]] == [
            ("shop", "failing")
        ]
        assert (await ask("list_incidents"))["items"][0]["approval"]["diff"] == incident["approval"]["diff"]
        assert (await ask("show_incident", incident_id=incident["id"], after=1))["events"][0]["number"] == 2
        assert "| proven |" in (await ask("incident_postmortem", incident_id=incident["id"]))["markdown"]
        assert "backend = good" in (await ask("config_read", service="shop", path="conf/app.conf"))["lines"]
        assert (await ask("snapshot_diff", service="shop"))["differences"][0]["now"] == ["explode"]
        assert shop.files() == before

        mayday.decide(incident)
        await asyncio.to_thread(mayday.await_status, "resolved")
        assert (await ask("list_incidents", service="shop"))["items"][0]["status"] == "resolved"
