from itertools import pairwise

import pytest

from tests.support.api import events, verdicts
from tests.support.apps.shop import CONF
from tests.support.servers.scripted_model import call, submit


def edit(old, new):
    return {"path": "conf/app.conf", "old": old, "new": new}


def five_repeats(shop, mayday):
    incidents = []
    for number in range(1, 6):
        mayday.await_patrol()
        shop.break_config()
        incidents.append(mayday.await_status("resolved", number=number))
        assert shop.read("conf/app.conf") == CONF
    return incidents


def trust_of(name, incidents):
    moves = [event["data"] for incident in incidents for event in events(incident, "trust")]
    return [move["after"] for move in moves if move["investigator"] == name]


def converges(values):
    steps = [after - before for before, after in pairwise([0.5, *values])]
    return len(values) >= 4 and all(0 < later < earlier for earlier, later in pairwise(steps))


@pytest.mark.slow
def test_over_five_repeats_trust_converges_and_the_model_that_was_right_is_tried_first(shop, scripted, run_mayday):
    def investigator(cause, fix, confidence):
        return lambda request: (
            submit(cause, fix, confidence=confidence)
            if request.results
            else call("recent_errors")
            if request.role == "code"
            else call("log_search")
        )

    model = scripted(
        code=investigator("It is slow.", edit("timeout = 30", "timeout = 60"), 0.9),
        ops=investigator("No such backend.", edit("elsewhere", "good"), 0.7),
    )
    more = model.toml(debate=False, panel="always") + '[investigators]\noff = ["changes", "errors", "recall", "data"]'
    mayday = run_mayday(shop.settings(policy={"action": "ask-first", "repeat_limit": 100}), more=more)
    incidents = five_repeats(shop, mayday)

    assert [len(verdicts(incident)) for incident in incidents] == [2, 1, 1, 1, 1]
    assert converges(trust_of("ops", incidents))
    assert trust_of("code", incidents)[-1] < 0.5
    _, second, *later = [request.last for request in model.of("code") if not request.results]
    assert "No such backend. Healed by: edit conf/app.conf:3. Failed: edit conf/app.conf:4" in second
    assert later and all("Healed by: edit conf/app.conf:3." in brief for brief in later)


@pytest.mark.slow
def test_once_a_model_has_healed_a_fault_recall_heals_its_repeats_without_one(shop, scripted, run_mayday):
    model = scripted(
        ops=[
            call("log_search"),
            submit("Slow.", edit("timeout = 30", "timeout = 60")),
            call("log_search"),
            submit("The backend.", edit("elsewhere", "good")),
        ]
    )
    more = model.toml() + '[investigators]\noff = ["changes", "errors", "code", "data"]'
    incidents = five_repeats(shop, run_mayday(shop.settings(policy={"repeat_limit": 100}), more=more))

    assert [len(verdicts(incident)) for incident in incidents] == [2, 1, 1, 1, 1]
    assert converges(trust_of("recall", incidents))
    assert len(model.of("ops")) == 4
