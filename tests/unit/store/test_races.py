import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlmodel import select

from mayday.errors import UsageError
from mayday.store import services, views
from mayday.store.incident import approvals, archive, incidents, recovering
from mayday.store.tables import Sample
from tests.support.stored import ask_approval, health, note, opened

RACERS = 5


@pytest.fixture
def race(store, open_store):
    stores = [open_store() for _ in range(RACERS)]

    def run(act):
        together = threading.Barrier(RACERS)

        def racer(number):
            together.wait()
            return act(stores[number], number)

        with ThreadPoolExecutor(RACERS) as pool:
            return list(pool.map(racer, range(RACERS)))

    return run


def test_of_people_who_decide_at_once_one_wins_and_one_commit_uses_it(store, race):
    incident = opened(store)
    for approval in "abcde":
        ask_approval(store, incident, approval, "fix", "diff", {}, "may I?")
        won = race(lambda store, n, id=approval: approvals.decide(store, incident, id, True, f"person {n}"))
        assert won.count(True) == 1
        assert approvals.hear(store, approval).decided_by == f"person {won.index(True)}"
        assert race(lambda store, n, id=approval: approvals.use(store, id, incident, "fix", str(n))).count(True) == 1


def test_events_are_numbered_without_a_gap_and_a_retried_one_is_recorded_once(store, race):
    incident = opened(store)

    def write(store, number):
        for step in range(10):
            incidents.record(store, incident, f"{number}/{step}", note())
            incidents.record(store, incident, f"shared/{step}", note())

    race(write)
    assert [event.number for event in incidents.events(store, incident)] == list(range(1, 10 * RACERS + 12))


def test_a_service_has_one_open_incident(store, race):
    for _ in range(5):
        (incident,) = filter(None, race(lambda store, _: opened(store)))
        incidents.record(store, incident, "end", note(status="resolved"))
    assert len(incidents.page(store, 50)) == 5


def test_an_incident_takes_one_answer(store, race):
    incidents.record(store, incident := opened(store), "stop", note(status="inconclusive"))
    assert race(lambda store, n: incidents.answer(store, incident, "dismiss", str(n))).count(True) == 1


def test_workers_that_start_together_all_register(store, race):
    race(lambda store, n: services.register(store, f"queue{n}", {f"own{n}": {}, "contested": {}}))
    assert len(services.listed(store)) == RACERS + 2


def test_a_patrolled_service_is_not_taken_over(store, race):
    services.record_patrol(store, "shop", time.time() + 600, health())
    with pytest.raises(UsageError, match="already watches a service named 'shop'"):
        race(lambda store, n: services.register(store, f"queue{n}", {"shop": {}}))
    assert services.get(store, "shop").task_queue == "here"


def test_one_patrol_that_is_recorded_by_several_counts_once(store, race):
    for age in (300, 200, 100):
        seen = health(at=time.time() - age)
        race(lambda store, _, seen=seen: services.record_patrol(store, "shop", time.time(), seen))
    with store.read() as session:
        assert [sample.patrols for sample in session.exec(select(Sample))] == [1, 1, 1]


def test_several_workers_archive_one_history_at_once(store, race):
    incident = opened(store)
    race(lambda store, _: archive.keep(store, incident, "run", b"\0history\xff"))
    assert archive.read(store, incident, "run") == b"\0history\xff"


def test_an_incident_that_moves_on_while_it_is_read_is_shown_as_its_events_leave_it(store):
    stale = incidents.get(store, opened(store))
    incidents.record(store, stale.id, "end", note(status="resolved"))
    assert views.incident_with_events(store, stale)["status"] == "resolved"


@pytest.mark.parametrize("moment", ["before the reading", "in the middle of it"])
def test_a_field_that_changes_with_an_event_is_never_shown_apart_from_it(store, monkeypatch, moment):
    stale, read_events = incidents.get(store, opened(store)), incidents.events

    def count_down():
        recovering.count_down(store, stale.id, "passing", 30)

    def interrupted(*arguments):
        count_down()
        return read_events(*arguments)

    if moment == "before the reading":
        count_down()
    else:
        monkeypatch.setattr(incidents, "events", interrupted)
    shown = views.incident_with_events(store, stale)
    assert ("passing" in [event["kind"] for event in shown["events"]]) == (shown["closing_at"] is not None)
    assert views.incident_with_events(store, stale)["closing_at"]
