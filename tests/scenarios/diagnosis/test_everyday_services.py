"""Old errors, further checks and a warm-up page must not mislead the diagnosis."""

import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from mayday.config import load
from mayday.state import State
from mayday.tools.monitor.patrols import patrol
from mayday.tools.probes import finders, lifecycle, processes
from mayday.tools.probes.diagnosing import diagnose
from mayday.tools.site import Site
from tests.support.apps.shop import write_toml
from tests.support.processes import Up
from tests.support.waiting import until

OLD_OUTAGE = "requests.exceptions.HTTPError: 503 Server Error: Service Unavailable\n"


@pytest.fixture
def watched(open_site, monkeypatch):
    monkeypatch.setattr(finders, "PATIENCE", 60)

    def start(app, **keys):
        site = open_site(app.settings(quiet=0, **keys))
        until(lambda: patrol(site).recorded, "a healthy patrol")
        return site

    return start


def test_a_stop_gets_its_grace_despite_an_everyday_error_and_a_failing_command_check(webapp, watched):
    app = webapp()
    site = watched(app, check=[*app.settings()["check"], {"name": "pid", "command": ["test", "-e", "run/pid"]}])
    app.write("logs/django.log", "Not Found: /favicon.ico\n")
    app.stop()
    app.edit(".env", "TITLE=Old", "TITLE=New")
    leading = diagnose(site).diagnosis.leading
    assert (leading.kind, leading.gets_grace) == ("stopped", True)


@pytest.mark.parametrize("logs", ["logs/*.log", {"command": ["cat", "logs/old.log", "logs/app.log"]}])
def test_an_error_from_before_it_was_healthy_is_no_evidence_even_after_a_restart(webapp, watched, tmp_path, logs):
    app = webapp()
    app.write("logs/old.log", OLD_OUTAGE)
    site = watched(app, logs=[logs])
    app.edit(".env", "MODE=live", "MODE=test")
    app.restart()
    app.await_status(500)
    for each in (site, Site(site.service, State(tmp_path / "state"), site.config_path, writable=False)):
        diagnosis = diagnose(each).diagnosis
        assert (diagnosis.layer, diagnosis.baseline) == ("config", True)
        assert "answers_error" not in [finding.kind for finding in diagnosis.findings]


def test_a_young_process_that_says_it_is_warming_up_is_starting(webapp, watched):
    app = webapp()
    site = watched(app)
    app.edit("server.py", "200, views.page(self.path, env)", '503, "Warming up"')
    app.restart()
    app.await_status(503)
    leading = diagnose(site).diagnosis.leading
    assert (leading.kind, leading.gets_grace) == ("starting", True)


@pytest.mark.slow
def test_mayday_in_the_services_folder_takes_none_of_its_own_ports_for_the_services(webapp, closing):
    app = webapp()
    config = write_toml(app.root / "mayday.toml", [app.settings()])
    closing(Up(app.root.parent / "up.log", "up", cwd=app.root, embedded=True)).await_patrol()
    site = Site(load(config).service[0], State(app.root.parent / "other").prepare(), config)
    patrol(site)
    assert processes.own_ports(site) == {app.port}
    assert [each.pid for each in processes.own_processes(site)] == [int(app.read("run/pid"))]


def test_a_job_that_passes_through_the_services_folder_is_no_start(webapp, watched, monkeypatch):
    app = webapp()
    site = watched(app)
    app.stop()
    job = subprocess.Popen(["sleep", "600"], cwd=app.root, start_new_session=True)
    assert diagnose(site).diagnosis.leading.kind == "starting"
    waiting = SimpleNamespace(time=time.time, sleep=lambda _: (job.kill(), job.wait()))
    monkeypatch.setattr(lifecycle, "time", waiting)  # the job ends while Mayday waits to see whether it lasts
    assert diagnose(site).diagnosis.leading.kind == "stopped"


def test_a_client_that_waits_in_the_folder_of_a_frozen_service_is_no_start(webapp, watched):
    app = webapp()
    site = watched(app, check=[{"name": "home", "url": app.url, "timeout": "1s"}])
    server = psutil.Process(int(app.read("run/pid")))
    with subprocess.Popen(["sleep", "600"], cwd=app.root, start_new_session=True) as client:
        try:
            server.suspend()
            assert diagnose(site).diagnosis.leading.kind == "frozen"
        finally:
            server.resume()
            client.kill()


def test_a_short_value_that_the_error_quotes_names_its_edit(webapp, watched):
    app = webapp(LANGUAGE="en", PAGE_SIZE="20")
    site = watched(app)
    app.edit(".env", "MODE=live", "MODE=live\nDEBUG=no")
    app.edit(".env", "PAGE_SIZE=20", "PAGE_SIZE=2O")
    app.write("logs/app.log", app.read("logs/app.log") + "ValueError: invalid literal for int() with base 10: '2O'\n")
    app.stop()
    leading = diagnose(site).diagnosis.leading
    assert leading.kind == "named_edit" and "PAGE_SIZE=2O" in leading.summary
