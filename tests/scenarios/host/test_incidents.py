"""Whole incidents, through Temporal."""

import contextlib
import os

import pytest

from tests.scenarios.host.notes import DEAD, USER
from tests.support.api import events, verdicts

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a service as another user"),
]


@contextlib.contextmanager
def at_one_stroke(mayday):
    mayday.post("/api/services/notes/pause")
    yield
    mayday.post("/api/services/notes/resume")


def test_by_default_a_person_is_shown_the_remedy_before_anything_is_touched(start, run_mayday):
    notes = start()
    mayday = run_mayday(notes.settings())
    main, flag = notes.main, notes.write("public/.maintenance", f"{DEAD}\n")
    incident = mayday.await_approval()
    assert "- public/.maintenance (" in incident["approval"]["diff"]
    assert incident["diagnosis"]["layer"] == "host"
    assert flag.exists()
    mayday.decide(incident)
    assert verdicts(mayday.await_status("resolved")) == ["proven"]
    assert notes.main == main


def test_two_causes_on_the_host_are_remedied_together(start, run_mayday):
    notes = start(user=USER)
    mayday = run_mayday(notes.settings({"host": "auto"}))
    with at_one_stroke(mayday):
        flag = notes.write("public/.maintenance", f"{DEAD}\n")
        notes.chown("data", 0)
    mayday.await_status("resolved")
    assert not flag.exists()
    assert (notes.root / "data").stat().st_uid == USER


def test_a_remedy_that_uncovers_a_bad_edit_is_kept_together_with_its_undoing(start, run_mayday):
    notes = start(user=USER)
    mayday = run_mayday(notes.settings({"host": "auto"}))
    with at_one_stroke(mayday):
        notes.chown("data", 0)
        notes.configure(theme="neon")
        assert notes.restart()
    mayday.await_status("resolved")
    assert (notes.root / "data").stat().st_uid == USER
    assert notes.restart()
    assert notes.get("").status_code == 200


def test_a_remedy_that_the_cure_did_not_need_is_not_named_as_the_cause(start, run_mayday):
    notes = start()
    mayday = run_mayday(notes.settings())
    with at_one_stroke(mayday):
        notes.configure(theme="locked")  # so the error seems to speak of the lock
        assert notes.restart()
        lock = notes.write("deploy.lock", f"{DEAD}\n")
    waiting = mayday.await_approval()
    assert "deploy.lock" in waiting["diagnosis"]["summary"]
    mayday.decide(waiting)
    incident = mayday.await_status("resolved")
    assert lock.exists()
    assert incident["diagnosis"]["layer"] == "config"
    assert incident["diagnosis"]["summary"].startswith("An edit broke the service: conf/app.json:4")
    right = {each["data"]["investigator"]: each["data"]["right"] for each in events(incident, "trust")}
    assert right["host"] is False
