import pytest

from mayday.store.incident import incidents
from tests.support.api import events
from tests.support.apps.shop import CONF
from tests.support.waiting import until


def closing(mayday, times=1):
    return mayday.await_incident(lambda now: now["closing_at"] and len(events(now, "passing")) >= times)


@pytest.mark.slow
def test_the_same_failure_stays_in_its_incident_and_another_gets_one_with_its_own_budget(shop, run_mayday, terminal):
    mayday = run_mayday(shop.settings(policy={"soak": "1h", "action": "never"}, contract={"trials": 1}))
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    shop.outage()
    assert events(mayday.await_status("inconclusive"), "verdict")  # its budget is spent
    shop.outage(False)
    closing(mayday)
    assert "checks pass again; closing in 3" in terminal("status").text
    mayday.await_patrol()
    shop.outage()
    assert mayday.await_event("failing_again")["closing_at"] is None
    shop.outage(False)
    closing(mayday, times=2)
    mayday.await_patrol()
    shop.break_config()
    assert events(mayday.await_status("recovered"), "recovered")[0]["data"]["superseded"]
    mayday.await_status("verifying", number=2)
    assert shop.read("conf/app.conf") == CONF.replace("workers = 2", "workers = 4")


@pytest.mark.slow
def test_dismissing_an_incident_that_is_about_to_close_mutes_nothing(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"soak": "1h", "action": "never"}))
    shop.outage()
    mayday.await_status("inconclusive")
    shop.outage(False)
    assert mayday.answer(closing(mayday), "dismiss").status_code == 202
    mayday.await_status("dismissed")
    shop.break_config()
    mayday.await_status("verifying", number=2)


@pytest.mark.slow
def test_a_failing_service_says_why_it_has_no_incident_and_a_pause_is_no_delay(shop, run_mayday, terminal):
    mayday = run_mayday(shop.settings(policy={"action": "never"}))
    assert "passes its checks" in terminal("investigate", "shop").text
    terminal("pause", "--by", "on call")
    shop.outage()
    until(lambda: "on call paused shop" in terminal("status").text, "the reason")
    mayday.await_patrols(10)
    terminal("resume")
    first = mayday.await_status("inconclusive")
    mayday.answer(first, "dismiss")
    delay = events(mayday.await_event("retrospective"), "retrospective")[0]["data"]["detection_seconds"]
    row = incidents.get(mayday.store, first["id"])
    assert delay == round((row.noticed_at - row.last_healthy_at).total_seconds(), 2)
    assert row.noticed_at < row.opened_at

    why = terminal("status", "--json").json["services"][0]["unattended"]
    assert (why["reason"], why["incident"]) == ("dismissed", first["id"])
    opened = {terminal("investigate", "shop", "--json").json["incident"] for _ in range(2)}
    second = mayday.await_status("inconclusive", number=2)
    assert (opened, len(events(second, "requested"))) == ({second["id"]}, 1)
