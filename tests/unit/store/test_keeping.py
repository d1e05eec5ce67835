from datetime import timedelta

import pytest
import sqlalchemy as sql
from sqlmodel import SQLModel, select

from mayday.errors import UsageError
from mayday.store import counts, pruning, services
from mayday.store.incident import archive, calls, incidents
from mayday.store.tables import Call, Document, Incident, Sample, now
from tests.support.stored import ask_approval, closed, health, note, opened

ODD = "nul\0 half\ud83d quote' é🔥"


def call(incident, **fields):
    plain = {"id": "c1", "life": 1, "investigator": "ops", "kind": "model", "name": "m", "outcome": "done"}
    return Call(incident_id=incident, **plain | fields)


def test_odd_text_and_numbers_are_stored_alike_on_both_databases(store):
    incident = opened(store)
    calls.finish(store, call(incident, name=ODD, tokens=2**40, result={"text": ODD, "ratio": float("nan")}))
    (stored,) = calls.of_incident(store, incident)
    assert (stored.name, stored.tokens) == ("nul half? quote' é🔥", 2**40)
    assert stored.result == {"text": ODD, "ratio": None}
    services.record_patrol(store, "shop", 0, health(detail="a\0b"))
    assert services.get(store, "shop").health["checks"][0]["detail"] == "a\0b"


def test_closed_incidents_are_due_until_archived_and_open_ones_when_old(store):
    first, second, third = closed(store), closed(store), opened(store)
    archive.finish(store, first)
    assert [row.id for row in archive.due(store, "default")] == [second]
    assert [row.id for row in archive.due(store, "default", now())] == [second, third]
    assert archive.due(store, "another") == []


def test_an_archive_from_a_newer_mayday_is_refused(store):
    incident = closed(store)
    with store.write() as session:
        session.add(Document(incident_id=incident, name="history/run", body="2:anything"))
    with pytest.raises(UsageError, match="format 2, from a newer Mayday"):
        archive.read(store, incident, "run")


def test_pruning_deletes_old_closed_incidents_whole_and_nothing_else(store, monkeypatch):
    monkeypatch.setattr(pruning, "BATCH", 2)
    for number in range(3):
        ask_approval(store, old := opened(store), str(number), "fix", "diff", {}, "may I?")
        calls.finish(store, call(old))
        archive.keep(store, old, "run", b"history")
        incidents.record(store, old, "end", note(status="resolved"))
    services.register(store, "there", {"other": {}})
    still_open, line, recent = opened(store, "other"), now(), closed(store)
    assert pruning.count_closed(store, line) == pruning.delete_closed(store, line) == 3
    with store.read() as session:
        assert set(session.exec(select(Incident.id))) == {still_open, recent}
        owned = [table for table in SQLModel.metadata.sorted_tables if "incident_id" in table.c]
        assert {id for table in owned for id in session.exec(select(table.c.incident_id))} == {still_open, recent}


def test_tidying_drops_samples_that_are_old(store):
    with store.write() as session:
        for name, minute in (("gone", 5), ("shop", int(now().timestamp() // 60))):
            session.add(Sample(service=name, minute=minute, patrols=1, healthy=1, seconds=0))
    pruning.tidy(store)
    with store.read() as session:
        assert list(session.exec(select(Sample.service))) == ["shop"]


def test_scrapes_and_chores_read_incidents_and_calls_through_an_index(store):
    closed(store)
    calls.finish(store, call(still_open := opened(store), tokens=7))
    asked = []
    sql.event.listen(store.engine, "before_cursor_execute", lambda *given: asked.append(given[2:4]))
    assert counts.incidents_by_status(store) == {"resolved": 1, "investigating": 1}
    assert [row.id for row in counts.open_incidents(store)] == [still_open]
    assert counts.unarchived(store) == len(archive.due(store, "default")) == 1
    assert counts.calls_since(store, now() - timedelta(hours=1)) == [("model", "done", 1, 7)]
    services.standing(store, "shop")
    queries = [query for query in asked if query[0].startswith("SELECT")]
    assert len(queries) == 6
    with store.engine.connect() as connection:
        sqlite = connection.dialect.name == "sqlite"
        connection.exec_driver_sql("select 1" if sqlite else "set enable_seqscan = off")
        for query, values in queries:
            plan = connection.exec_driver_sql(f"explain {'query plan' * sqlite} {query}", values)
            for line in (row[-1] for row in plan):
                assert "Seq Scan" not in line
                assert not line.startswith("SCAN") or "COVERING INDEX" in line, query
