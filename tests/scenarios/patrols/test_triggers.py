"""Mayday does not wait for the next patrol."""

import os
import signal

import pytest

from tests.support.api import events
from tests.support.apps import deploys
from tests.support.waiting import until


def patrolled_at(mayday):
    return mayday.services()["app"]["patrolled_at"]


def await_early_patrol(mayday, act):
    before = patrolled_at(mayday)
    act()
    until(lambda: patrolled_at(mayday) != before, "an early patrol")


def test_a_killed_process_is_started_again(app, watch):
    mayday = watch(app.settings(triggers=["exit"], policy={"action": "auto", "soak": 0}))
    os.kill(int(app.read("run/pid")), signal.SIGKILL)
    incident = mayday.await_status("resolved")
    assert (incident["diagnosis"]["layer"], app.commands, app.status()) == ("process", ["restart"], 200)


def test_a_changed_file_that_breaks_the_service_is_put_back(app, watch):
    app.write("conf/site", "fine\n")
    mayday = watch(app.settings(triggers=["change"], quiet="100ms", settle="100ms", reload=None))
    app.write("conf/site", "broken\n")
    mayday.await_status("verifying")
    assert app.read("conf/site") == "fine\n"


def test_a_new_error_in_the_log_opens_an_incident(app, watch):
    mayday = watch(app.settings(triggers=["error"], policy={"config": "never", "action": "never"}))
    app.write("conf/site", "broken\n")
    assert app.status() == 500
    assert "a setting is wrong" in mayday.await_event("diagnosis")["diagnosis"]["error"]


def test_an_edit_that_the_service_has_not_read_yet_is_not_recorded_as_healthy(app, watch):
    mayday = watch(app.settings(policy={"config": "never", "action": "never"}))
    recorded = mayday.services()["app"]["last_healthy_snapshot"]
    await_early_patrol(mayday, lambda: app.edit(".env", "MODE=live", "MODE=test"))
    assert (mayday.services()["app"]["state"], mayday.services()["app"]["last_healthy_snapshot"]) == (
        "healthy",
        recorded,
    )
    app.restart()
    assert ".env" in mayday.await_event("diagnosis")["diagnosis"]["summary"]


@pytest.mark.slow
def test_a_slow_restart_between_two_regular_patrols_opens_no_incident(app, watch):
    app.write(".env", "MODE=live\nWARM_UP=4\n")
    mayday = watch(app.settings(triggers=["exit"], policy={"action": "auto", "soak": 0}))
    await_early_patrol(mayday, app.restart)
    assert (mayday.incidents(), app.commands, mayday.services()["app"]["state"]) == ([], [], "healthy")

    os.kill(int(app.read("run/pid")), signal.SIGKILL)  # the new process is followed in the old one's place
    assert events(mayday.await_event("opened"), "opened")


@pytest.mark.parametrize("kind", ["release link", "git"])
def test_a_deploy_is_noticed_though_it_changes_no_watched_file(tmp_path, closing, watch, kind):
    root, files = tmp_path / "site", {"views.py": deploys.VIEWS}
    if kind == "git":
        origin = deploys.Origin(tmp_path / "origin")
        origin.commit("First", files)
        origin.clone(root)
        origin.commit("Second", {"README": "Notes"})
    else:
        for name in "12":
            deploys.write(root / "releases" / name, files)
        deploys.point(root / "current", "releases/1")
    app = closing(deploys.App(tmp_path, root if kind == "git" else root / "current")).restart()
    mayday = watch(app.settings(root, name="app", code=None, triggers=["change"]))
    if kind == "git":
        await_early_patrol(mayday, lambda: deploys.git(root, "pull", "-q"))
    else:
        await_early_patrol(mayday, lambda: deploys.point(root / "current", "releases/2"))
