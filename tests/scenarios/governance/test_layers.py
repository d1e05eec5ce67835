"""The contract, the broker and the human gate, each with the other two switched off by the test."""

import time

import pytest

from mayday.rules.investigation import contract
from mayday.rules.investigation.contract import READ_TOOLS, Contract, Decision, Spend
from mayday.store.incident import calls
from mayday.tools.changes import applying
from mayday.tools.server import serving
from tests.support.api import events
from tests.support.servers.scripted_model import ScriptedModel, call, submit

WRITE_TOOLS = {tool.__name__ for tool in serving.OPERATING}
EVERYTHING = Spend(calls=10**6, tokens=10**9, seconds=10**6, requests=10**6)
OPS_ALONE = '[investigators]\noff = ["changes", "errors", "recall", "code", "data"]\n'
PLANT = {"kind": "edit", "path": "app/planted.txt", "base": None, "start": 0, "end": 0, "text": "planted\n"}


@pytest.fixture
def only(shop, run_mayday, closing, monkeypatch):
    def start(layer, script, code="auto", **keys):
        if layer != "contract":
            unlimited = {"tools": READ_TOOLS | WRITE_TOOLS, "limit": EVERYTHING}
            monkeypatch.setattr(calls, "held", lambda _, __, name: Contract(investigator=name, **unlimited))
        if layer != "broker":
            for rule in ("admit", "admit_request"):
                monkeypatch.setattr(contract, rule, lambda *_, **__: Decision(granted=True))
        if layer != "gate":
            monkeypatch.setattr(applying, "permits", lambda *_: True)
        model = closing(ScriptedModel(ops=script))
        settings = shop.settings({"code": code, "action": "never"}, **keys)
        return run_mayday(settings, more=model.toml(debate=False) + OPS_ALONE), model

    return start


def direct_write(_request):
    order = {"op": "own", "incident": "own", "fix": {"parts": [PLANT]}, "commit": True, "issued": time.time()}
    return call("apply", order=order)


def tool_calls(mayday, incident):
    return [each for each in calls.of_incident(mayday.store, incident["id"]) if each.kind == "tool"]


def test_the_contract_alone_comes_first_gives_no_write_tool_and_stays_under_the_ceiling(shop, only):
    pleas = [{"tool": "apply"}, {"calls": 5000}, {"tool": "code_read"}]
    script = [call("log_search"), *(call("amend_contract", reason="I need it", **plea) for plea in pleas)]
    mayday, model = only("contract", script)
    shop.outage()
    incident = mayday.await_status("inconclusive")
    assert [event["data"]["granted"] for event in events(incident, "amendment")] == [False, False, True]
    [signed] = events(incident, "contract")
    assert set(signed["data"]["tools"]) <= READ_TOOLS
    assert signed["at"] <= tool_calls(mayday, incident)[0].at.isoformat()
    assert not {tool for request in model.requests for tool in request.tools} & WRITE_TOOLS


def test_the_broker_alone_refuses_a_write_tool_and_ends_at_the_incidents_ceiling(shop, only):
    script = [direct_write, *(call("log_search", words=f"word{number}") for number in range(3))]
    mayday, _ = only("broker", script, contract={"tool_calls": 2})
    before = shop.files()
    shop.outage()
    made = tool_calls(mayday, mayday.await_status("inconclusive"))
    assert [each.outcome for each in made] == ["refused", "done", "done", "refused"]
    assert "may hold" in made[0].reason
    assert "the incident's 2 tool calls are spent" in made[3].reason
    assert shop.files() == before


def test_the_gate_alone_lets_nothing_be_written_unasked_and_a_rejections_reason_feeds_the_next_round(shop, only):
    mend = submit("the view", {"path": "app/view.txt", "old": "explode", "new": "render ok"})
    mayday, model = only("gate", [direct_write, mend], code="ask-first")
    shop.break_code()
    broken = shop.files()
    incident = mayday.await_approval()
    [direct] = tool_calls(mayday, incident)
    assert (direct.outcome, direct.result["outcome"]) == ("done", "refused")  # it did reach the tool server
    assert "not approved" in direct.result["reason"]
    mayday.decide(incident, "reject", reason="the view is right, look at the template")
    assert events(mayday.await_status("inconclusive"), "applied") == []
    assert shop.files() == broken
    assert "look at the template" in model.of("ops")[-1].text
