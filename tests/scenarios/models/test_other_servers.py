import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from activities.investigation.broker import brokered
from mayday.rules.investigation.contract import Contract, Spend
from mayday.store.incident import calls
from tests.support.api import events
from tests.support.ports import free_port
from tests.support.scripted_model import call, submit
from tests.support.shop import SECRET, toml_value
from tests.support.waiting import until

TRACKER = [sys.executable, str(Path(__file__).with_name("tracker_server.py"))]


def table(**keys):
    keys = {"name": "tracker", "tools": ["tickets.search", "close_ticket"], "timeout": "60s"} | keys
    return "[[mcp]]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items())


async def through_broker(incident, tool, **arguments):
    held = {"tracker__tickets_search", "tracker__close_ticket", "tracker__unnamed"}
    calls.sign(incident.store, incident.id, Contract(investigator="ops", tools=held, limit=Spend(calls=9, seconds=900)))
    return await brokered(incident.ref, tool, "ops", tool, arguments)


@pytest.mark.slow
def test_an_investigator_cites_another_servers_tool_whose_result_is_redacted_and_bounded(scripted, models_alone):
    cure = {"path": "conf/app.conf", "old": "elsewhere", "new": "good"}
    model = scripted(ops=[call("tracker__tickets_search", words="backend"), submit("A ticket says so.", cure)])
    mayday = models_alone(model, off=["data"], more=table(command=TRACKER, env={"QUOTED": SECRET}))
    incident = mayday.await_status("resolved")
    first, second = model.of("ops")
    assert [tool for tool in first.tools if "__" in tool] == ["tracker__tickets_search"]
    assert "tracker" not in model.of("code")[0].text
    assert "backend: use backend good, with [secret:" in second.last
    assert events(incident, "hypothesis")[0]["data"]["evidence"] == ["ops-1-1"]
    assert "close_ticket writes" in events(incident, "refused")[0]["text"]
    [made] = [each for each in calls.of_incident(mayday.store, incident["id"]) if each.kind == "tool"]
    assert len(made.result["text"]) <= 4000
    assert SECRET not in made.result["text"]


async def test_over_http_only_named_tools_that_do_not_write_are_called(bench, tmp_path):
    port = free_port()
    with subprocess.Popen([*TRACKER, str(port)], cwd=tmp_path, env=os.environ | {"QUOTED": "care"}) as tracker:
        try:
            with socket.socket() as probe:
                until(lambda: probe.connect_ex(("127.0.0.1", port)) == 0, "the tracker")
            async with bench(table(url=f"http://127.0.0.1:{port}/mcp")) as incident:
                found = await through_broker(incident, "tracker__tickets_search", words="x")
                assert found.result["text"].startswith("x: use backend good, with care.")
                assert "writes" in (await through_broker(incident, "tracker__close_ticket")).reason
                assert "does not name" in (await through_broker(incident, "tracker__unnamed")).reason
        finally:
            tracker.kill()
    assert not {"closed", "unnamed"} & set(os.listdir(tmp_path))


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"command": ["./no-such-server"]}, "tracker failed: "),
        ({"command": ["true"]}, "tracker failed: "),
        ({"command": ["cat", "-", "/dev/null"], "timeout": "1ms"}, "did not answer in time"),
        ({"url": "http://127.0.0.1:{port}/mcp"}, "tracker failed: "),
        ({"command": ["sh", "shop/app/view.txt"]}, "a fix could change app/view.txt"),
    ],
)
async def test_a_server_that_cannot_be_used_fails_the_call_with_its_cause(bench, keys, reason):
    async with bench(table(**keys).replace("{port}", str(free_port()))) as incident:
        made = await through_broker(incident, "tracker__tickets_search", words="x")
    assert made.outcome == "failed"
    assert reason in made.reason
