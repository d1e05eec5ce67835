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
from tests.support.apps.shop import SECRET, toml_value, write_toml
from tests.support.ports import free_port
from tests.support.servers.scripted_model import call, submit
from tests.support.waiting import until

TRACKER = [sys.executable, str(Path(__file__).with_name("tracker_server.py"))]


def table(**keys):
    keys = {"name": "tracker", "tools": ["tickets.search", "close_ticket"], "timeout": "60s"} | keys
    return "[[mcp]]\n" + "".join(f"{key} = {toml_value(value)}\n" for key, value in keys.items())


async def through_broker(incident, tool, **arguments):
    held = {"tracker__tickets_search", "tracker__close_ticket", "tracker__unnamed", "tracker__attachments"}
    calls.sign(incident.store, incident.id, Contract(investigator="ops", tools=held, limit=Spend(calls=9, seconds=900)))
    return await brokered(incident.ref, tool, "ops", tool, arguments)


@pytest.mark.slow
def test_an_investigator_cites_another_servers_tool_whose_result_is_redacted_and_bounded(scripted, models_alone):
    cure = {"path": "conf/app.conf", "old": "elsewhere", "new": "good"}
    model = scripted(ops=[call("tracker__tickets_search", words="backend"), submit("A ticket says so.", cure)])
    mayday = models_alone(model, off=["data"], panel="always", more=table(command=TRACKER, env={"QUOTED": SECRET}))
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


async def test_embedded_resources_reach_the_model_as_their_text(bench):
    async with bench(table(command=TRACKER, tools=["attachments"])) as incident:
        text = (await through_broker(incident, "tracker__attachments")).result["text"]
    assert "ticket://7/notes:\nThe backend was renamed." in text
    assert '{"port": 81}' in text and "photo holds binary data" in text


def test_doctor_tries_each_server_and_warns_of_a_borrowed_key(terminal, tmp_path, shop, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")
    model = scripted(lambda _: call("ready")).toml(api_key_env="UNSET_KEY", roles={"judge": {"name": "judge"}})
    model = model.replace('name = "scripted"\n', "")  # only a role names a model
    servers = table(command=TRACKER, tools=["tickets.search"]) + table(name="gone", command=["./no-such-server"])
    write_toml(tmp_path / "mayday.toml", [shop.settings()], model + servers)
    found = {each["subject"]: each for each in terminal("doctor", "--json", "--no-notices").json["findings"]}
    assert [found[subject]["level"] for subject in ("mcp tracker", "mcp gone", "model key")] == ["ok", "fail", "warn"]
    assert "UNSET_KEY is not set" in found["model key"]["text"]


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
