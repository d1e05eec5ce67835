import time

import pytest

from tests.support.api import events, verdicts
from tests.support.apps.shop import CONF, UNJAM


def test_an_outage_outside_ends_inconclusive_with_nothing_changed_and_then_recovers(shop, run_mayday):
    mayday = run_mayday(shop.settings(action=[UNJAM]))
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    theirs = shop.files()
    shop.outage()
    assert set(verdicts(mayday.await_status("inconclusive"))) == {"refuted"}
    assert (shop.files(), shop.runs("unjam")) == (theirs, 0)  # nothing points at the action
    shop.outage(False)
    mayday.await_status("recovered")
    assert len(mayday.incidents()) == 1


def test_a_recovery_in_the_middle_of_a_trial_earns_the_fix_nothing(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    shop.before("reload", "! grep -q 'workers = 2' conf/app.conf || rm -f run/outage")
    theirs = shop.files()
    shop.outage()
    incident = mayday.await_status("recovered")
    assert (verdicts(incident)[-1], shop.files(), events(incident, "trust")) == ("unproven", theirs, [])


@pytest.mark.slow
def test_a_dismissed_failure_opens_no_incident_until_the_service_has_been_healthy(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.outage()
    incident = mayday.await_status("inconclusive")
    assert mayday.answer(incident, "dismiss").status_code == 202
    mayday.await_status("dismissed")
    assert mayday.answer(incident, "reinvestigate").status_code == 409
    mayday.await_patrols(6)
    assert len(mayday.incidents()) == 1
    shop.outage(False)
    mayday.await_patrol()
    shop.outage()
    mayday.await_status("inconclusive", number=2)


def test_a_fix_that_does_not_hold_is_rolled_back_and_takes_no_unrelated_edit_with_it(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"soak": "1h"}))
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    shop.break_config()
    broken = shop.files()
    mayday.await_status("verifying")
    shop.outage()
    mayday.await_event("rolled_back")
    shop.outage(False)
    assert len(events(mayday.await_status("inconclusive"), "committed")) == 1
    assert shop.files() == broken


def test_a_spent_budget_ends_inconclusive_and_keeps_no_uncut_fix(shop, run_mayday):
    shop.write("conf/many.conf", "".join(f"option{number} = a\n" for number in range(16)))
    shop.before("reload", "! grep -q 'option11 = b' conf/many.conf || { : >run/outage; exit; }; rm -f run/outage")
    mayday = run_mayday(shop.settings(contract={"trials": 3}))
    shop.edit("conf/many.conf", "= a", "= b")
    broken = shop.files()
    shop.reload()
    incident = mayday.await_status("inconclusive")
    assert (len(verdicts(incident)), shop.files()) == (3, broken)
    assert "budget of 3 trials" in incident["reason"]


def test_without_the_control_a_fix_is_applied_once_and_marked(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"control": False, "action": "never"}))
    shop.break_config()
    incident = mayday.await_status("resolved")
    assert (len(events(incident, "applied")), events(incident, "committed")[0]["data"]["controlled"]) == (1, False)


def test_nothing_is_written_while_paused(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    assert mayday.post("/api/services/shop/pause").status_code == 202
    shop.break_config()
    reloads = shop.runs("reload")
    mayday.await_patrols(6)
    assert (mayday.services()["shop"]["state"], shop.runs("reload")) == ("failing", reloads)
    assert mayday.post("/api/services/shop/resume").status_code == 202
    mayday.await_status("resolved")


def test_a_pause_stops_an_incident_that_is_under_way(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.break_code()
    incident = mayday.await_approval()
    broken = shop.files()
    mayday.post("/api/services/shop/pause")
    mayday.decide(incident)
    mayday.await_event("paused")
    assert shop.files() == broken
    mayday.post("/api/services/shop/resume")
    mayday.await_status("resolved")


@pytest.mark.slow
def test_a_deploy_is_left_to_finish(shop, run_mayday):
    mayday = run_mayday(shop.settings(quiet="2s"))
    shop.break_config()
    reloads, step = shop.runs("reload"), 0
    while step < 20 or not mayday.incidents():
        shop.write("app/deployed.txt", str(step := step + 1))
        time.sleep(0.1)  # the pace of the deploy
    assert shop.runs("reload") == reloads
    shop.edit("conf/app.conf", "elsewhere", "good")
    shop.reload()
    assert not events(mayday.await_status("recovered"), "applied")
    assert shop.read("conf/app.conf") == CONF


@pytest.mark.slow
def test_a_service_that_flaps_keeps_one_incident_open(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"action": "never"}))
    shop.outage()
    mayday.await_status("inconclusive")
    shop.outage(False)
    mayday.await_status("recovered")
    for _ in range(5):
        shop.outage()
        mayday.await_status("inconclusive", number=2)
        mayday.await_patrols(8)
        shop.outage(False)
        mayday.await_patrol()
    assert len(mayday.incidents()) == 2


def test_an_incident_can_be_dismissed_while_a_person_works_on_the_paused_service(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.outage()
    incident = mayday.await_status("inconclusive")
    mayday.post("/api/services/shop/pause")
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    mayday.await_patrols(10)
    assert mayday.answer(incident, "dismiss").status_code == 202
    mayday.await_status("dismissed")
