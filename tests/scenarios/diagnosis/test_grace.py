"""A service that is stopped or starting is left alone."""

import pytest

from tests.support.api import events, story, verdicts
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def test_an_app_that_is_stopped_for_maintenance_is_not_started_with_its_old_settings(webapp, watch):
    app = webapp()
    mayday = watch(app.settings())
    app.stop()
    app.edit(".env", "TITLE=Old", "TITLE=New")
    stamps = app.stamps()

    waiting = mayday.await_event("grace")
    assert (waiting["diagnosis"]["layer"], waiting["approval"]) == ("process", None)
    assert f"Nothing listens on port {app.port}" in waiting["diagnosis"]["summary"]
    asked = until(lambda: (found := mayday.incident())["approval"] and found, "the end of the grace", patience=150)
    assert (asked["approval"]["fix"], app.stamps(), app.commands) == ("reload only", stamps, [])
    mayday.decide(asked)
    mayday.await_status("verifying")
    assert (app.stamps(), app.commands) == (stamps, ["restart"])


def test_a_good_deploy_with_some_downtime_is_left_to_finish(webapp, watch):
    app = webapp()
    mayday = watch(app.settings(policy={"code": "auto"}))
    app.stop()
    app.edit("views.py", "Welcome", "Welcome back")
    app.edit(".env", "TITLE=Old", "TITLE=New\nWARM_UP=5")
    stamps = app.stamps()
    mayday.await_event("grace")
    app.restart()

    incident = mayday.await_status("recovered")
    assert (app.stamps(), app.commands, events(incident, "approval_requested")) == (stamps, [], []), story(incident)


def test_the_right_fix_is_waited_for_in_an_app_that_takes_ten_seconds_to_start(webapp, watch):
    app = webapp(WARM_UP=10)
    mayday = watch(app.settings())
    wanted = app.read(".env")
    app.edit(".env", "MODE=live", "MODE=test")
    app.restart()

    incident = mayday.await_status("verifying")
    assert (verdicts(incident), app.read(".env"), app.commands) == (["proven"], wanted, ["restart"] * 3), story(
        incident
    )
    assert events(incident, "control")[0]["data"]["health"]["checks"][0]["status"] == 500  # not the start's silence


def test_a_crash_gets_no_grace(webapp, watch):
    app = webapp()
    mayday = watch(app.settings())
    app.edit(".env", "TITLE=Old", "TITLE=Old\nWARM_UP=soon")
    app.restart()

    incident = mayday.await_status("verifying")
    assert ("WARM_UP" in app.read(".env"), len(app.commands)) == (False, 3), story(incident)
    assert "stopped" not in [event["data"]["state"] for event in events(incident, "grace")]
