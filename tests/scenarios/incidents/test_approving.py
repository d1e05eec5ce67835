from concurrent.futures import ThreadPoolExecutor

import pytest

from activities import signals
from mayday.store.incident import approvals
from tests.support.api import events, verdicts
from tests.support.apps.shop import CONF, UNJAM


def awaiting(shop, run_mayday, **policy):
    mayday = run_mayday(shop.settings(policy=policy))
    shop.break_code()
    broken = shop.files()
    return mayday, mayday.await_approval(), broken


def test_a_proven_code_fix_waits_with_the_files_as_they_were_and_one_of_two_approvers_wins(shop, run_mayday):
    mayday, incident, broken = awaiting(shop, run_mayday)
    assert (verdicts(incident)[-1], shop.files()) == ("proven", broken)
    assert "--- a/app/view.txt\n+++ b/app/view.txt\n" in incident["approval"]["diff"]
    assert "-explode\n+render ok\n" in incident["approval"]["diff"]
    with ThreadPoolExecutor() as people:
        answers = list(people.map(lambda by: mayday.decide(incident, by=by).status_code, ["day shift", "night shift"]))
    assert sorted(answers) == [202, 409]
    assert len(events(mayday.await_status("resolved"), "approved")) == 1
    assert shop.error() is None


def test_a_forged_signal_commits_nothing_and_reminders_go_on(shop, run_mayday):
    mayday, incident, broken = awaiting(shop, run_mayday, remind="300ms")
    handle = mayday.temporal.get_workflow_handle(signals.incident_workflow(incident["id"]))
    mayday.wait_for(handle.signal(signals.APPROVE, incident["approval"]["id"]))
    mayday.wait_for(handle.signal(signals.DISMISS))
    sent = len(events(mayday.incident(), "reminder"))
    later = mayday.await_incident(lambda now: len(events(now, "reminder")) > sent)
    assert (later["approval"], shop.files()) == (incident["approval"], broken)


def test_a_decision_whose_signal_was_lost_still_counts(shop, run_mayday):
    mayday, incident, _ = awaiting(shop, run_mayday)
    assert approvals.decide(mayday.store, incident["id"], incident["approval"]["id"], True, "on call")
    mayday.await_status("resolved")


@pytest.mark.slow
def test_a_rejected_fix_is_offered_again_only_after_reinvestigating(shop, run_mayday):
    mayday, incident, broken = awaiting(shop, run_mayday)
    assert mayday.decide(incident, "reject", reason="not today").status_code == 202
    ended = mayday.await_status("inconclusive")
    assert (len(events(ended, "approval_requested")), shop.files()) == (1, broken)
    assert "not today" in events(ended, "brief")[-1]["data"]["notes"][0]
    assert mayday.answer(ended, "reinvestigate", hint="go on").status_code == 202
    again = mayday.await_approval()
    assert (incident["approval"]["rejected_before"], again["approval"]["rejected_before"]["reason"]) == (
        None,
        "not today",
    )
    assert mayday.decide(incident).status_code == 409
    assert mayday.decide(again).status_code == 202
    mayday.await_status("resolved")


def test_an_edit_while_an_approval_waits_survives_and_withdraws_it(shop, run_mayday):
    mayday, incident, _ = awaiting(shop, run_mayday)
    shop.edit("app/view.txt", "footer", "their footer")
    again = mayday.await_incident(lambda now: now["approval"] and now["approval"]["id"] != incident["approval"]["id"])
    assert events(again, "withdrawn")
    assert mayday.decide(incident).status_code == 409
    mayday.decide(again)
    mayday.await_status("resolved")
    assert shop.read("app/view.txt") == "header\nrender ok\ntheir footer\n"


def test_a_recovery_withdraws_the_approval(shop, run_mayday):
    mayday, incident, _ = awaiting(shop, run_mayday)
    shop.edit("app/view.txt", "explode", "render ok, their way")
    assert mayday.await_status("recovered")["approval"] is None
    assert mayday.decide(incident).status_code == 409


def test_ask_first_writes_nothing_before_the_approval_and_offers_the_smallest_fix(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"config": "ask-first", "action": "ask-first"}))
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    shop.break_config()
    incident = mayday.await_approval()
    assert not events(incident, "applied")
    assert "+workers" not in incident["approval"]["diff"]
    mayday.decide(incident)
    assert len(events(mayday.await_status("resolved"), "approval_requested")) == 1
    assert shop.read("conf/app.conf") == CONF.replace("workers = 2", "workers = 4")


def test_never_only_suggests(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy=dict.fromkeys(["config", "code", "action"], "never"), action=[UNJAM]))
    shop.break_config()
    broken, ran = shop.files(), shop.read("run/ctl.log")
    incident = mayday.await_status("inconclusive")
    assert "+backend = good" in events(incident, "suggestion")[0]["data"]["diff"]
    assert (shop.files(), shop.read("run/ctl.log")) == (broken, ran)


@pytest.mark.slow
def test_a_fix_that_keeps_being_needed_asks_first(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"repeat_limit": 2}))
    shop.break_config()
    mayday.await_status("resolved")
    mayday.await_patrol()
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    shop.break_config()
    incident = mayday.await_approval(number=2)
    assert "keeps undoing it" in incident["approval"]["gate"]["reasons"][0]
    assert not events(incident, "applied")
