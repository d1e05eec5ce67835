"""Risk and the Reviewer in whole incidents. The model is scripted, so these show the protocol and no skill."""

import subprocess
import tomllib
from datetime import datetime

import pytest

from mayday.config import Check
from mayday.rules.investigation.retrospective import look_back, phrase_of
from mayday.store.incident import calls
from tests.support.api import events, verdicts
from tests.support.apps.shop import CONF, UNJAM
from tests.support.servers.scripted_model import ScriptedModel, call, error, say, submit

MODELS_ALONE = '[investigators]\noff = ["changes", "errors", "recall", "ops", "data"]\n'
RAISE = {"path": "conf/app.conf", "old": "timeout = 30", "new": "timeout = 300"}
PATIENT_ENOUGH = {"name": "slow", "command": ["sh", "-c", "test ! -e run/slow || grep -q 'timeout = 300' run/loaded"]}
OBJECTS = call("answer", objects=True, objection="It only hides the error.", experiment="Read a second page.")


@pytest.fixture
def with_model(shop, run_mayday, closing):
    def start(code, reviewer=(), policy=None, **keys):
        model = closing(ScriptedModel(code=[call("recent_errors"), *code], reviewer=reviewer))
        settings = shop.settings({"action": "never", "code": "auto"} | (policy or {}), **keys)
        return run_mayday(settings, more=model.toml(debate=False) + MODELS_ALONE), model

    return start


def view(new):
    return submit("THE AUTHOR'S LABEL", {"path": "app/view.txt", "old": "explode", "new": new})


def detail(incident):
    return events(incident, "approval_requested")[-1]["data"]


def test_a_raised_timeout_that_heals_goes_to_a_person_though_the_model_reviewer_sees_no_harm(shop, with_model):
    rebuttal = call("answer", measure="runbook_search", query="jammed queue")
    mayday, _ = with_model([submit("slow", RAISE), rebuttal], [call("answer", objects=False)], check=[PATIENT_ENOUGH])
    shop.write("run/slow", "")
    incident = mayday.await_approval()
    assert verdicts(incident) == ["proven"]
    assert shop.read("conf/app.conf") == CONF
    assert "raises timeout" in detail(incident)["objections"][0]
    assert 0 < detail(incident)["risk"]["score"] < 0.7
    assert [event["data"]["closed"] for event in events(incident, "rebuttal")] == [False]
    assert [event["data"]["open"] for event in events(incident, "review")] == [True]
    mayday.decide(incident)
    mayday.await_status("resolved")


@pytest.mark.slow
def test_the_author_closes_an_objection_with_a_brokered_measurement(shop, with_model):
    shop.write("docs/slow.md", "# Slow supplier\n\nAt month's end, set `timeout` to 300.\n")
    rebuttal = call("answer", measure="runbook_search", query="slow supplier timeout")
    mayday, _ = with_model([submit("slow", RAISE), rebuttal], check=[PATIENT_ENOUGH])
    shop.write("run/slow", "")
    incident = mayday.await_status("resolved", "awaiting_approval")
    assert incident["status"] == "resolved"
    [evidence] = events(incident, "rebuttal")[0]["data"]["evidence"]
    made = next(each for each in calls.of_incident(mayday.store, incident["id"]) if each.id == evidence)
    assert (made.investigator, made.name, made.outcome) == ("code", "runbook_search", "done")
    assert events(incident, "review")[0]["data"]["open"] is False


def test_a_model_reviewer_reads_the_diff_and_the_calls_and_its_objection_holds_the_fix(shop, with_model):
    mayday, model = with_model([view("render ok, newly")], [OBJECTS])
    shop.break_code()
    incident = mayday.await_approval()
    assert detail(incident)["objections"] == ["It only hides the error. Read a second page."]
    [request] = model.of("reviewer")
    assert "+render ok, newly" in request.last
    assert "recent_errors" in request.last
    assert "claims:\nTHE AUTHOR'S LABEL" in request.last and "Error: " in request.last
    assert "newly" in request.last.partition("which none of this evidence holds:")[2].partition("\n")[0]


@pytest.mark.parametrize("reply", [say("I object!"), pytest.param(error(401, "bad_key"), marks=pytest.mark.slow)])
def test_an_unusable_review_is_an_abstention(shop, with_model, reply):
    mayday, model = with_model([view("render ok, newly")], [reply])
    shop.break_code()
    assert events(mayday.await_status("resolved"), "objection") == []
    assert model.of("reviewer")


@pytest.mark.slow
def test_a_removed_login_is_not_even_trialled_unasked(shop, with_model):
    shop.write("app/view.txt", "login_required\nrender ok\n")
    mayday, _ = with_model([submit("login", {"path": "app/view.txt", "old": "login_required\n", "new": ""})])
    shop.outage()
    incident = mayday.await_approval()
    assert events(incident, "applied") == []
    assert "takes a login" in detail(incident)["objections"][0]


@pytest.mark.slow
def test_a_model_that_objects_to_everything_holds_up_no_restore_and_no_action(shop, run_mayday, closing):
    model = closing(ScriptedModel(reviewer=lambda _: OBJECTS))
    mayday = run_mayday(shop.settings(action=[UNJAM]), more=model.toml())
    shop.break_config()
    mayday.await_status("resolved")
    mayday.await_patrol()
    shop.jam()
    mayday.await_status("resolved", number=2)
    assert model.of("reviewer") == []


@pytest.mark.slow
def test_nor_the_built_in_repair_of_a_misspelling_with_no_healthy_generation(shop, run_mayday, closing):
    model = closing(ScriptedModel(reviewer=lambda _: OBJECTS))
    shop.write("conf/app.conf", "# A backend is good or bad.\nbackend = godo\n")
    shop.reload()
    incident = run_mayday(shop.settings(), more=model.toml(), cold=True).await_status("resolved")
    assert model.of("reviewer") == []
    assert events(incident, "objection") == []


@pytest.mark.parametrize("over", ["ask", pytest.param("block", marks=pytest.mark.slow)])
def test_a_fix_over_the_risk_threshold_is_not_tried(shop, run_mayday, over):
    mayday = run_mayday(shop.settings({"action": "never"}, contract={"risk": 0.05, "over_risk": over}))
    shop.break_config()
    incident = mayday.await_approval() if over == "ask" else mayday.await_status("inconclusive")
    shown = detail(incident) if over == "ask" else events(incident, "suggestion")[0]["data"]
    assert events(incident, "applied") == []
    assert "over contract.risk" in shown["gate"]["reasons"][0]
    assert "reloads the service" in shown["risk"]["reasons"][0]


def suggested(incident):
    """The retrospective, and its check as mayday.toml would read it."""
    data = events(incident, "retrospective")[0]["data"]
    text = data["suggested_check"]
    return data, text and Check.model_validate(tomllib.loads(text)["service"]["check"][0])


@pytest.mark.parametrize(
    "bad", ["backend = elsewhere", pytest.param("backend = good\nbackend = it's $2", marks=pytest.mark.slow)]
)
def test_a_latent_edit_is_dated_and_the_suggested_check_does_catch_it(shop, run_mayday, bad):
    mayday = run_mayday(shop.settings())
    shop.edit("conf/app.conf", "backend = good", bad)
    mayday.await_patrol()
    latent_at = datetime.now().astimezone()
    mayday.await_patrol()
    shop.reload()
    incident = mayday.await_event("retrospective")
    data, check = suggested(incident)
    assert data["detection_seconds"] >= (datetime.fromisoformat(incident["opened_at"]) - latent_at).total_seconds()
    assert subprocess.run(check.command, cwd=shop.root, check=False).returncode == 0
    mayday.post("/api/services/shop/pause")
    shop.edit("conf/app.conf", "backend = good", bad)
    assert subprocess.run(check.command, cwd=shop.root, check=False).returncode != 0


@pytest.mark.slow
def test_an_error_that_was_logged_before_any_check_failed_suggests_a_log_check(shop, run_mayday):
    mayday = run_mayday(shop.settings(action=[UNJAM]))
    shop.log(f"{datetime.now().astimezone().isoformat()} ERROR the queue is jammed")
    mayday.await_patrol()
    shop.jam()
    assert suggested(mayday.await_event("retrospective"))[1].log == "ERROR the queue is jammed"


def test_with_no_earlier_sign_the_delay_is_the_gap_between_patrols_and_no_check_is_made_up():
    found = look_back(100, 97.5, True, [], ["ERROR the queue is jammed"], 5)
    assert (found.detection_seconds, found.suggested_check) == (2.5, None)
    assert look_back(100, None, True, [], [], 5).detection_seconds is None


def test_an_alert_that_no_check_saw_suggests_a_check_of_its_error():
    found = look_back(100, 99, False, [], ["12:00 [77] payment gateway said no /pay/7"], 5)
    assert tomllib.loads(found.suggested_check)["service"]["check"][0]["log"] == "payment gateway said no"
    assert phrase_of("at 0x7f [secret:0a1b2c3d] 12") is None
