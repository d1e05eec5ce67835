"""Mayday does not wait for the next patrol."""

import os
import signal
import subprocess

import pytest

from mayday.tools.monitor.patrols import patrol
from mayday.tools.monitor.triggers.listener import Listener
from mayday.tools.monitor.triggers.service import Triggers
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


@pytest.mark.slow
def test_a_restart_that_sleeps_for_a_second_is_not_fought(app, watch):
    mayday = watch(app.settings(triggers=["exit"], policy={"action": "auto"}))
    script = "./ctl stop; sleep 1; ./ctl restart"
    await_early_patrol(mayday, lambda: subprocess.run(["sh", "-c", script], cwd=app.root, check=True))
    assert (mayday.incidents(), app.commands) == ([], ["stop", "restart"])


def test_a_log_is_followed_through_rotations_that_use_an_inode_again(app, open_site, closing):
    site, fired, log = open_site(app.settings(triggers=["error"])), [], app.root / "logs/app.log"
    site.triggers = Triggers(closing(Listener()), fired.append, lambda: False)
    log.with_name("app.log.1").touch()
    patrol(site)
    log.with_name("app.log.1").rename(app.root / "reused")
    log.rename(log.with_name("app.log.1"))
    (app.root / "reused").rename(log)
    patrol(site)
    log.write_text("ERROR the pool is empty\n")
    until(lambda: fired)


def test_a_process_is_followed_though_the_baseline_remembers_one_that_has_ended(app, open_site, closing):
    site, fired = open_site(app.settings(triggers=["exit"])), []
    patrol(site)
    app.restart()
    app.await_status(200)
    site.triggers = Triggers(closing(Listener()), fired.append, lambda: False)
    patrol(site, early=True)
    app.stop()
    until(lambda: fired)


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
