import pytest

from tests.support.api import events, story
from tests.support.servers.receivers import Hook
from tests.support.waiting import until


@pytest.mark.slow
def test_after_two_trials_that_did_harm_a_person_is_asked_before_each_further_one(shop, run_mayday, closing):
    """Each of three edits is needed by a second page, and the outage has nothing to do with them."""
    shop.write("conf/more.conf", "a = 1\nb = 1\nc = 1\n")
    second = {"name": "second", "command": ["sh", "-c", "! { test -e run/strict && grep -q 1 conf/more.conf; }"]}
    settings, hook = shop.settings(policy={"action": "never"}, settle="1s"), closing(Hook())
    mayday = run_mayday(settings | {"check": [*settings["check"], second | {"timeout": "20s"}]}, more=hook.toml())
    mayday.post("/api/services/shop/pause")
    shop.outage()
    shop.write("conf/more.conf", "a = 2\nb = 2\nc = 2\n")
    shop.write("run/strict", "")
    broken = shop.files()
    mayday.post("/api/services/shop/resume")

    incident = mayday.await_approval()
    assert (len(events(incident, "applied")), shop.files()) == (2, broken), story(incident)
    assert "two trials made the service worse" in " ".join(incident["approval"]["gate"]["reasons"])
    assert (incident["harm"]["worse_trials"], incident["harm"]["restarts"]) == (2, 4)
    assert incident["harm"]["seconds"] > 0
    mayday.decide(incident, "reject")
    assert len(events(mayday.await_status("inconclusive"), "applied")) == 2
    until(lambda: "inconclusive" in hook.events(), "the notices")
    assert hook.events() == ["opened", "first_write", "needs_approval", "inconclusive"]
