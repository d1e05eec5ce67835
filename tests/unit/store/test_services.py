import time
from datetime import timedelta

import pytest
from sqlmodel import select

from mayday.errors import UsageError
from mayday.rules.watch import Standing
from mayday.store import holds, services, views
from mayday.store.incident import incidents
from mayday.store.tables import Alert, Sample, moment, now
from tests.support.stored import health, note, opened

SOON = time.time() + 3600


def test_a_patrol_sets_the_state_and_an_older_one_does_not(store):
    at = time.time() - 100
    services.record_patrol(store, "shop", SOON, health(at=at), recorded=True)
    services.record_patrol(store, "shop", SOON, health(False, at + 2), problem="too\0 many files")
    services.record_patrol(store, "shop", SOON + 1, health(at=at + 1), recorded=True)
    row = services.get(store, "shop")
    assert (row.state, row.problem, row.late_at) == ("failing", "too many files", moment(SOON + 1))
    assert (row.patrolled_at, row.last_healthy_at, row.last_healthy_snapshot) == tuple(map(moment, (at + 2, at, at)))
    assert views.service_view(row)["patrolled_at"].endswith("Z")


def test_patrols_go_on_after_the_clock_is_set_back(store):
    services.record_patrol(store, "shop", SOON, health(at=time.time() + 9000))
    services.record_patrol(store, "shop", SOON, health(False))
    assert services.get(store, "shop").state == "failing"


def test_patrols_are_summed_by_the_minute_for_a_day(store):
    start = (time.time() // 60 - 2000) * 60
    for seconds, healthy in ((0, True), (60, True), (61, False), (62, True), (86400, True)):
        services.record_patrol(store, "shop", SOON, health(healthy, start + seconds))
    with store.read() as session:
        samples = session.exec(select(Sample).order_by(Sample.minute))
        assert [(each.patrols, each.healthy, each.seconds) for each in samples] == [(3, 2, 0.75), (1, 1, 0.25)]


def test_a_patrol_returns_the_standing(store):
    services.register(store, "there", {"other": {}})
    opened(store, "other")
    assert services.record_patrol(store, "shop", SOON, None) == Standing()
    incident = opened(store)
    holds.pause(store, "shop", "me", holds.FOREVER)
    with store.write() as session:
        session.add_all(Alert(key=str(n), service="shop", text="", firing=n > 0) for n in range(3))
    assert services.standing(store, "shop") == Standing(
        incident=incident, status="investigating", paused=True, alerts=2
    )
    incidents.dismiss(store, incident, "end", note(status="dismissed"), [health(False).signature])
    assert services.record_patrol(store, "shop", SOON, health(False)).dismissed == (health(False).signature,)
    assert services.record_patrol(store, "shop", SOON, health()).dismissed == ()


def test_punctuality_counts_one_queue_or_all(store):
    services.register(store, "there", {"other": {}, "gone": {}})
    services.register(store, "there", {"other": {}})
    services.record_patrol(store, "shop", SOON, None)
    services.record_patrol(store, "other", time.time() - 1, health())
    assert [tuple(services.punctuality(store, queue)) for queue in (None, "here", "there")] == [(2, 1), (1, 1), (1, 0)]


def test_only_a_service_that_nobody_patrols_is_retired_or_taken_over(store):
    services.record_patrol(store, "shop", SOON, health())
    assert not services.retire(store, "shop")
    services.record_patrol(store, "shop", time.time() - 1, None)
    assert services.retire(store, "shop")
    assert services.listed(store) == []
    services.register(store, "there", {"shop": {}})
    assert [row.task_queue for row in services.listed(store)] == ["there"]


def test_a_store_in_use_refuses_another_namespace(store):
    services.record_patrol(store, "shop", SOON, health())
    with pytest.raises(UsageError, match="serves the namespace 'default'"):
        services.register(store, "there", {"other": {}}, "tenant")


def test_times_come_back_in_utc(store):
    row = incidents.get(store, opened(store))
    assert row.opened_at.utcoffset() == timedelta(0)
    assert abs(now() - row.opened_at) < timedelta(minutes=20)
