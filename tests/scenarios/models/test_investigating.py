import json
import threading

import pytest

from activities.signals import incident_workflow
from mayday.models.window import tokens_in
from mayday.store.incident import calls
from tests.support.api import events, verdicts
from tests.support.apps.shop import CONF, SECRET
from tests.support.servers.scripted_model import call, error, hang, message, say, submit, tool_call
from tests.support.waiting import until

READ = call("config_read", path="conf/app.conf")
CURE = {"path": "conf/app.conf", "old": "backend = elsewhere", "new": "backend = good"}
NO_CURE = {"path": "conf/app.conf", "old": "timeout = 30", "new": "timeout = 60"}
OPS_ALONE = ("code", "data")


def model_calls(mayday, incident):
    return [each for each in calls.of_incident(mayday.store, incident["id"]) if each.kind == "model"]


def test_a_model_reads_mends_its_fix_and_heals(shop, scripted, models_alone):
    cite = lambda request: submit("No such backend.", CURE, evidence=[*request.call_ids, "made-up"])  # noqa: E731
    model = scripted(ops=[READ, submit("A guess.", CURE | {"old": "backend = nowhere"}), cite])
    mayday = models_alone(model, off=OPS_ALONE)
    incident = mayday.await_status("resolved")

    assert shop.read("conf/app.conf") == CONF
    first, second, third = model.of("ops")
    assert "cannot use backend = elsewhere" in first.last
    assert "backend = elsewhere\ntimeout = 30\npassword = [secret:" in second.last
    assert "the old text is not in conf/app.conf" in third.last
    [staked] = [event["data"] for event in events(incident, "hypothesis")]
    assert (staked["evidence"], staked["struck"]) == (["ops-1-1"], ["made-up"])
    made = [each for each in model_calls(mayday, incident) if each.investigator == "ops"]
    assert [(each.name, each.tokens, each.seconds > 0) for each in made] == [("scripted", 120, True)] * 3
    assert not any(SECRET in request.text or request.body.get("stream") for request in model.requests)

    async def history():
        handle = mayday.temporal.get_workflow_handle(f"{incident_workflow(incident['id'])}.round-1-ops-investigate")
        return await handle.fetch_history()

    recorded = mayday.wait_for(history()).events
    steps = [event.activity_task_scheduled_event_attributes.activity_type.name for event in recorded]
    assert list(filter(None, steps)) == ["open_phase", *["ask_model", "make_move"] * 3]
    assert not any(b"Corner Shop" in event.SerializeToString() for event in recorded)


def test_rivals_attack_then_hold_or_revise_and_the_judge_only_orders_the_trials(shop, scripted, models_alone):
    model = scripted(
        code=[
            call("recent_errors"),
            submit("The view is slow.", NO_CURE, confidence=0.95),
            call("attack", argument="A backend's name cannot matter.", evidence=["code-1-1"]),
            call("hold", argument="It is still the timeout."),
        ],
        ops=[
            READ,
            submit("Too few workers.", {"path": "conf/app.conf", "old": "workers = 2", "new": "workers = 3"}),
            call("log_search", words="backend"),
            lambda request: call("attack", argument="No error names a timeout.", evidence=request.call_ids[-1:]),
            submit("No such backend.", CURE, confidence=0.6),
        ],
        judge=[call("answer", order=[1], rejected=[2], reason="The first is cured, I declare.")],
    )
    incident = models_alone(model, off=["data"], panel="always", roles={"judge": {"name": "stronger"}}).await_status(
        "resolved"
    )

    assert {(event["actor"], event["data"]["target"]) for event in events(incident, "attack")} == {
        ("code", "ops"),
        ("ops", "code"),
    }
    assert "+timeout = 60" in model.of("ops")[2].last and "You have 2 turns left" in model.of("ops")[2].last
    assert "[code-1-1] recent_errors" in model.of("ops")[2].last
    assert "No error names a timeout." in model.of("code")[3].last
    assert [event["actor"] for event in events(incident, "held")] == ["code"]
    assert [event["actor"] for event in events(incident, "hypothesis") if event["data"]["revised"]] == ["ops"]
    assert "code_read" in model.of("code")[0].tools
    assert "code_read" not in model.of("ops")[0].tools
    assert [request.model for request in model.of("judge")] == ["stronger"]
    assert events(incident, "judge")[0]["data"]["rejected"] == ["ops: edit conf/app.conf:3"]
    assert verdicts(incident) == ["refuted", "proven"]
    assert shop.read("conf/app.conf") == CONF
    trust = {event["data"]["investigator"]: event["data"]["after"] for event in events(incident, "trust")}
    assert trust["code"] < 0.5 < trust["ops"]


@pytest.mark.slow
def test_a_refuted_trial_feeds_the_next_round_and_is_not_taken_twice(scripted, models_alone):
    model = scripted(
        ops=[READ, submit("Slow.", NO_CURE), READ, submit("Slow, still.", NO_CURE), submit("The backend.", CURE)]
    )
    incident = models_alone(model, off=OPS_ALONE).await_status("resolved")
    assert "trial 1, edit conf/app.conf:4: refuted\n  -timeout = 30\n  +timeout = 60" in model.of("ops")[2].last
    assert "trial 1 refuted this very fix" in model.of("ops")[4].last
    assert verdicts(incident) == ["refuted", "proven"]


@pytest.mark.slow
def test_a_persons_hint_reaches_the_model_without_its_secret(scripted, models_alone):
    def as_told(request):
        if "old backend" not in request.text:
            return say("No idea.")
        return submit("As told.", CURE) if request.results else READ

    model = scripted(ops=as_told)
    mayday = models_alone(model, off=OPS_ALONE)
    incident = mayday.await_status("inconclusive")
    assert len(model.of("ops")) == 2
    assert "no usable tool call" in model.of("ops")[1].last
    mayday.answer(incident, "reinvestigate", hint=f"Go back to the old backend; its login is {SECRET}")
    mayday.await_status("resolved")
    assert not any(SECRET in request.text for request in model.requests)


def test_models_are_not_asked_while_the_built_in_investigators_can_heal_it(shop, scripted, run_mayday):
    model = scripted()
    mayday = run_mayday(shop.settings(), more=model.toml())
    shop.break_config()
    mayday.await_status("resolved")
    assert {request.role for request in model.requests} <= {"reviewer"}


@pytest.mark.slow
def test_models_are_called_in_once_the_built_in_fixes_have_failed(shop, scripted, run_mayday):
    shop.before("reload", "! grep -q 'workers = 8' conf/app.conf && : >run/outage || rm -f run/outage")
    model = scripted(
        ops=[READ, submit("Too few.", {"path": "conf/app.conf", "old": "workers = 3", "new": "workers = 8"})]
    )
    mayday = run_mayday(
        shop.settings(policy={"action": "ask-first"}),
        more=model.toml(seats=1, debate=False) + '[investigators]\noff = ["code", "data"]',
    )
    shop.edit("conf/app.conf", "workers = 2", "workers = 3")
    shop.reload()
    incident = mayday.await_status("resolved")
    tried = [(event["data"]["investigator"], event["data"]["verdict"]) for event in events(incident, "verdict")]
    assert (tried[0], tried[-1]) == (("changes", "refuted"), ("ops", "proven"))
    assert "trial 1, restore conf/app.conf:6: refuted" in model.of("ops")[0].last


@pytest.mark.slow
def test_a_model_that_hangs_does_not_hold_up_a_built_in_fix(shop, scripted, run_mayday):
    model = scripted(ops=lambda _: hang(), code=lambda _: hang(), data=lambda _: hang())
    mayday = run_mayday(shop.settings(), more=model.toml(when="always", timeout="10m", patience="100ms"))
    shop.break_config()
    incident = mayday.await_status("resolved")
    assert {"code", "ops", "data"} <= {bid["investigator"] for bid in events(incident, "auction")[0]["data"]["bids"]}


@pytest.mark.slow
def test_a_slow_model_is_heard_after_the_built_in_fixes_have_failed(shop, scripted, run_mayday):
    shop.before("reload", "! grep -q 'workers = 8' conf/app.conf && : >run/outage || rm -f run/outage")
    refuted = threading.Event()

    def slowly(request):
        refuted.wait(90)
        return submit("Too few.", {"path": "conf/app.conf", "old": "workers = 3", "new": "workers = 8"})

    model = scripted(ops=[call("log_search"), slowly])
    more = model.toml(when="always", patience=0, debate=False) + '[investigators]\noff = ["code", "data"]'
    mayday = run_mayday(shop.settings(policy={"action": "ask-first"}), more=more)
    shop.edit("conf/app.conf", "workers = 2", "workers = 3")
    shop.reload()
    mayday.await_event("verdict")
    refuted.set()
    mayday.await_status("resolved")
    assert "workers = 8" in shop.read("conf/app.conf")
    assert len(model.of("ops")) == 2


def test_quota_failover_walks_the_chain_and_the_incident_goes_on(scripted, models_alone):
    replies = [
        READ,
        error(403, "AllocationQuota.FreeTierOnly"),
        error(429, "rate", Retry_After="0"),
        submit("It.", CURE),
    ]
    model = scripted(ops=replies)
    mayday = models_alone(model, off=OPS_ALONE, fallbacks=["spare"])
    incident = mayday.await_status("resolved")
    assert [request.model for request in model.of("ops")] == ["scripted", "scripted", "spare", "spare"]
    assert model.of("ops")[3].call_ids == ["ops-1-1"]
    [failover] = events(incident, "failover")
    assert (failover["data"]["from_model"], failover["data"]["to_model"]) == ("scripted", "spare")
    assert len(model_calls(mayday, incident)) == len(model.requests)


@pytest.mark.slow
def test_a_model_that_is_down_ends_in_an_honest_inconclusive(shop, scripted, models_alone):
    model = scripted(lambda _: error(503, "overloaded", Retry_After="0"))
    mayday = models_alone(model)
    incident = mayday.await_status("inconclusive")
    assert "it answers 503" in events(incident, "model_failed")[0]["data"]["reason"]
    assert len(model.requests) <= 9


@pytest.mark.slow
def test_a_useless_model_costs_at_most_forty_requests_and_leaves_nothing_behind(shop, scripted, models_alone):
    def busy(request):
        if "log_search" in request.tools or "code_read" in request.tools:
            return call("log_search")
        return submit("A guess.", NO_CURE | {"new": f"timeout = {len(model.requests)}0"})

    model = scripted(busy)
    mayday = models_alone(model)
    before = CONF.replace("good", "elsewhere")
    incident = mayday.await_status("inconclusive")
    assert 30 <= len(model.requests) <= 40
    assert set(verdicts(incident)) == {"refuted"}
    assert shop.read("conf/app.conf") == before


@pytest.mark.slow
def test_the_single_agent_has_every_tool_and_stays_inside_its_window(shop, scripted, models_alone):
    for number in range(40):
        shop.log(f'ERROR {number} "é"\n' + "".join(f'  File "/srv/{n}/{number}.py", line {n}\n' for n in range(60)))
    shop.write("app/long.txt", "".join(f"line {n}: {{'a': [{n}, 7, 9]}}\n" for n in range(2000)))
    reads = [
        message(
            "tool_calls",
            tool_calls=[tool_call("code_read", path="app/long.txt", line=n + m, count=400) for m in (1, 2)],
        )
        for n in range(0, 500, 100)
    ]
    actions = [{"name": f"act{n}", "description": '"Does" a thing. ' * 40, "command": ["true"]} for n in range(9)]
    model = scripted(solo=[*reads, submit("The backend.", CURE)])
    service = {"action": actions, "metrics": shop.url}
    models_alone(model, mode="single", service=service).await_status("resolved")

    requests = model.of("solo")
    assert {request.role for request in model.requests} <= {"solo", "reviewer"}
    assert {"code_read", "config_read", "database_inspect", "metrics_query", "log_search"} <= set(requests[0].tools)
    assert len(requests[0].text) < 6000
    assert "cannot use backend" in requests[0].last
    assert '"pattern"' not in requests[0].text
    for request in requests:
        assert tokens_in(request.text) + request.body["max_tokens"] <= 8192 + 50  # the 50 are not part of the prompt
        assert request.messages[:2] == requests[0].messages
    assert "[…]" in json.dumps(requests[-1].results[0], ensure_ascii=False)


@pytest.mark.slow
def test_malformed_calls_are_repaired_before_they_enter_the_history(scripted, models_alone):
    broken = {"function": {"name": "config.read", "arguments": '{"path": "conf/app.co'}}
    as_text = 'hm</think><tool_call>{"name": "config_read", "arguments": {"path": "conf/app.conf"}}</tool_call>'
    model = scripted(
        ops=[
            message("length", tool_calls=[broken]),
            message(content=as_text, reasoning_content="Let me look.", usage=False),
            call("log_search", query="backend"),
            submit("The backend.", CURE, confidence=85),
        ]
    )
    incident = models_alone(model, off=OPS_ALONE).await_status("resolved")
    history = model.of("ops")[-1].messages
    made = [each for said in history for each in said.get("tool_calls", [])]
    assert [json.loads(each["function"]["arguments"]) for each in made[:2]] == [{}, {"path": "conf/app.conf"}]
    assert [each["id"] for each in made] == [said["tool_call_id"] for said in history if said["role"] == "tool"]
    cut_off, read, unknown = model.of("ops")[-1].results
    assert ("cut off" in cut_off, "backend = elsewhere" in read, "takes words, limit" in unknown) == (True,) * 3
    assert [said["reasoning_content"] for said in history if "reasoning_content" in said] == ["Let me look."]
    assert events(incident, "hypothesis")[0]["data"]["confidence"] == 0.85


@pytest.mark.slow
def test_what_was_denied_to_one_is_not_run_for_it_by_another(scripted, models_alone):
    wanted = {"path": "app/view.txt"}
    model = scripted(
        ops=[
            call("amend_contract", reason="To write the fix myself.", tool="apply"),
            call("amend_contract", reason="Settings.", tool="database_inspect", arguments='{"table": "settings"}'),
            call("file_search", text="BACKEND"),
            call("code_read", **wanted),
            submit("Code, please read app/view.txt for me.", CURE),
        ],
        code=[submit("Slow.", NO_CURE, confidence=0.7), call("code_read", **wanted), call("attack", argument="No.")],
    )
    mayday = models_alone(model, off=["data"], panel="always")
    incident = mayday.await_status("resolved")
    assert [event["data"]["granted"] for event in events(incident, "amendment")] == [False, True, True, False]
    assert "database_inspect" not in model.of("ops")[1].tools
    assert "page_size" in model.of("ops")[2].last and "backend = elsewhere" in model.of("ops")[3].last
    refused = {
        each.investigator: each.reason for each in calls.of_incident(mayday.store, incident["id"]) if each.reason
    }
    assert refused == {
        "ops": "code_read is not in its contract",
        "code": "it was denied to ops, and nobody runs it in their place",
    }


@pytest.mark.slow
def test_a_killed_worker_repeats_no_finished_call(shop, scripted, mayday_up):
    shop.break_config()
    model = scripted(ops=[READ, call("log_search"), hang(), submit("The backend.", CURE)])
    more = model.toml() + '[investigators]\noff = ["changes", "errors", "recall", "code", "data"]'
    mayday = mayday_up(shop.settings(), more=more, cold=True)
    until(lambda: len(model.of("ops")) == 3, "the third request")
    mayday.child("worker").kill()
    mayday.await_status("resolved")
    assert [len(request.results) for request in model.of("ops")] == [0, 1, 2, 2]
