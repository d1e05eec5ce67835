import pytest

from temporal_client import answers
from tests.support.api import events, verdicts
from tests.support.apps.shop import CONF
from tests.support.servers.receivers import Hook
from tests.support.waiting import until


@pytest.mark.slow
def test_taking_over_in_mid_trial_reverts_it_and_mayday_only_diagnoses_until_it_is_handed_back(
    shop, run_mayday, terminal, closing
):
    hook = closing(Hook())
    mayday = run_mayday(shop.settings(settle="1h", policy={"action": "never", "control": False}), more=hook.toml())
    shop.outage()  # so that the trial waits out its hour
    shop.break_config()
    broken = shop.files()
    mayday.await_event("applied")
    assert "on call has it" in terminal("take", "last", "--by", "on call").text
    assert shop.files() == broken
    incident, reloads = mayday.await_status("inconclusive"), shop.runs("reload")
    assert (incident["taken_by"], verdicts(incident)) == ("on call", ["void"])
    assert "inconclusive; on call has it" in terminal("status").text

    shop.outage(False)
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    mayday.await_incident(lambda now: "workers" in str(now["diagnosis"]["changed"]))
    until(lambda: "taken_over" in hook.events(), "the notice")
    assert (shop.runs("reload"), "inconclusive" in hook.events()) == (reloads, False)

    assert mayday.answer(incident, "reinvestigate").status_code == 202
    assert mayday.await_status("resolved")["taken_by"] is None
    assert shop.read("conf/app.conf") == CONF.replace("workers = 2", "workers = 4")
    assert "is closed" in terminal("take", "last").text


def test_taking_over_withdraws_the_approval_and_the_persons_own_fix_ends_it(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.break_code()
    asked = mayday.await_approval()
    for _ in range(2):
        assert mayday.wait_for(answers.take_over(mayday.store, mayday.temporal, asked["id"], "on call"))
    assert mayday.decide(asked).status_code == 409
    incident = mayday.await_status("inconclusive")
    assert (len(events(incident, "taken_over")), events(incident, "restarted")) == (1, [])
    assert "on call has it" in incident["reason"]
    shop.edit("app/view.txt", "explode", "render ok, their way")
    mayday.await_status("recovered")


def test_taking_over_leaves_a_soaking_fix_in_place_unless_it_fails(shop, run_mayday, terminal):
    mayday = run_mayday(shop.settings(policy={"soak": "1h"}))
    shop.break_config()
    broken = shop.files()
    mayday.await_status("verifying")
    assert "stays while it soaks" in terminal("take", "last").text
    assert shop.read("conf/app.conf") == CONF
    shop.outage()
    mayday.await_status("inconclusive")
    assert shop.files() == broken


@pytest.mark.slow
def test_taking_over_does_not_lift_a_pause(shop, run_mayday, terminal):
    mayday = run_mayday(shop.settings(policy={"soak": "1h"}))
    shop.break_config()
    mayday.await_status("verifying")
    terminal("pause")
    terminal("take", "last")
    shop.outage()
    mayday.await_incident(lambda now: any("until the service is resumed" in each["text"] for each in now["events"]))
    assert shop.read("conf/app.conf") == CONF
    terminal("resume")
    mayday.await_event("rolled_back")
