"""Neither luck nor the size of a change may cost somebody an edit."""

import pytest

from tests.support.api import events, story, verdicts

pytestmark = pytest.mark.slow


def test_a_harmless_edit_is_not_blamed_when_half_of_all_requests_fail(webapp, watch):
    app = webapp()
    mayday = watch(app.settings())
    mayday.post("/api/services/app/pause")
    app.write("run/flaky", "")
    app.edit(".env", "TITLE=Old", "TITLE=New")
    mayday.post("/api/services/app/resume")

    incident = mayday.await_status("inconclusive", "awaiting_approval")
    assert "intermittent" in incident["diagnosis"]["summary"], story(incident)
    assert (set(verdicts(incident)) - {"refuted"}, "TITLE=New" in app.read(".env")) == (set(), True), story(incident)


def test_an_edit_that_fails_half_of_all_requests_is_proven_to_be_the_cause(webapp, watch):
    app = webapp()
    mayday = watch(app.settings())
    app.edit(".env", "MODE=live\nTITLE=Old", "MODE=shaky\nTITLE=New")
    app.restart()

    incident = mayday.await_status("verifying")
    assert (verdicts(incident)[-1], app.read(".env")) == ("proven", "MODE=live\nTITLE=New\n"), story(incident)


def edited(app, mayday, texts):
    mayday.post("/api/services/app/pause")
    for path, text in texts.items():
        app.write(path, text)
    mayday.post("/api/services/app/resume")


def settings_of(count, value, bad=None):
    return [f"option{number} = {'broken' if number == bad else value}\n" for number in range(count)]


def test_one_bad_edit_among_302_in_a_file_is_found_by_halving(webapp, watch):
    app = webapp()
    app.write("conf/all", "".join(settings_of(302, 1)))
    mayday = watch(app.settings(reload=None))
    edited(app, mayday, {"conf/all": "".join(settings_of(302, 2, bad=211))})

    incident = mayday.await_status("verifying")
    assert app.read("conf/all") == "".join(settings_of(302, 2)).replace("option211 = 2", "option211 = 1")
    assert len(verdicts(incident)) <= 12
    assert events(incident, "committed")[0]["data"]["fix"] == "restore conf/all:212"


def test_the_bad_one_among_302_changed_files_is_found(webapp, watch):
    app = webapp()
    for number, line in enumerate(settings_of(302, 1)):
        app.write(f"conf/{number:03}", line)
    mayday = watch(app.settings(reload=None))
    edited(app, mayday, {f"conf/{number:03}": line for number, line in enumerate(settings_of(302, 2, bad=301))})

    mayday.await_status("verifying")
    assert [app.read(f"conf/{number:03}") for number in range(302)] == [*settings_of(301, 2), "option301 = 1\n"]


def test_past_the_limit_a_person_is_asked_and_the_limit_is_named(webapp, watch):
    app = webapp()
    app.write("conf/all", "".join(settings_of(1200, 1)))
    mayday = watch(app.settings(reload=None))
    edited(app, mayday, {"conf/all": "".join(settings_of(1200, 2, bad=7))})
    stamps = app.stamps()

    approval = mayday.await_approval()["approval"]
    assert "at most 1,000 edits" in " ".join(approval["gate"]["reasons"])
    assert app.stamps() == stamps
