"""A real `mayday demo`, as a visitor uses it."""

import json
import re
import socket
from urllib.parse import quote, unquote, urlsplit

import httpx2
import psutil
import pytest

from patient.faults import FAULTS
from patient.grading import grade
from patient.instance import Patient
from tests.support.api import story
from tests.support.ports import free_port
from tests.support.processes import Up, mayday
from tests.support.waiting import until
from worker.launch.ports import listening


@pytest.fixture
def demo(tmp_path, closing):
    started = closing(Up(tmp_path / "demo.log", "demo", cwd=tmp_path, embedded=True))
    started.patient = Patient(tmp_path / ".mayday-demo")
    until(lambda: "Temporal UI" in started.output(), started.output)
    started.await_patrol()
    return started


def fetch(url):
    return httpx2.get(url, trust_env=False, timeout=30)


def ports_of(patient):
    return [patient.facts["port"], patient.facts["upstream_port"]]


def heal(demo, number):
    """Approves whatever is asked, and returns the closed incident and how often it asked."""
    approved = set()

    def has_ended(incident):
        if incident["approval"] and incident["approval"]["id"] not in approved:
            approved.add(incident["approval"]["id"])
            assert demo.decide(incident).status_code == 202
        return incident["closed_at"] or incident["status"] in ("inconclusive", "needs_attention")

    return demo.await_incident(has_ended, number), len(approved)


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_the_first_eight_faults_are_resolved_with_no_model(demo):
    shown = demo.get("/api/demo")
    assert "Revenue by month" in fetch(shown["patient"]).text
    ui = re.search(r"Temporal UI: (\S+)", demo.output())[1]
    assert fetch(ui).status_code == 200
    names = shown["faults"][:8]
    assert [FAULTS[name].kind == "code" for name in names] == [False] * 5 + [True] * 3
    for number, name in enumerate(names, 1):
        assert demo.post(f"/api/demo/faults/{name}").status_code == 202
        incident, approvals = heal(demo, number)
        assert (incident["status"], approvals) == ("resolved", int(FAULTS[name].kind == "code")), story(incident)
        result = grade(demo.patient)
        assert result.healed and not result.harmed, f"{result}\n{story(incident)}"

        assert incident["temporal_url"].startswith(f"{ui}/")
        namespace, workflow = re.match(
            r"/namespaces/([^/]+)/workflows/([^/]+)", urlsplit(incident["temporal_url"]).path
        ).groups()
        known = fetch(f"{ui}/api/v1/namespaces/{namespace}/workflows/{quote(unquote(workflow), safe='')}").json()
        assert incident["id"] in known["workflowExecutionInfo"]["execution"]["workflowId"]

        # Promise 1: neither the record nor the history has a word of what was injected.
        told = json.dumps(incident) + demo.http.get(f"/api/incidents/{incident['id']}/history").text
        assert name not in told and "ledger" not in told
        demo.await_patrol()
    assert len(demo.incidents()) == 8
    assert demo.get("/api/demo") == shown


@pytest.mark.slow
def test_a_demo_refuses_bad_requests_goes_on_after_a_kill_and_stops_its_patient(demo, tmp_path):
    second = mayday("demo", "--port", free_port(), cwd=tmp_path)
    assert second.returncode == 2 and "another `mayday demo`" in second.stderr
    assert httpx2.post(f"{demo.url}/api/demo/faults/crash", trust_env=False).status_code == 401
    for name in ("nonsense", "--help", "cold-logic"):
        assert demo.post(f"/api/demo/faults/{name}").status_code == 404

    demo.post("/api/demo/faults/misspelled-method")
    again = demo.post("/api/demo/faults/misspelled-method")
    assert again.status_code == 409 and "already in place" in again.json()["detail"]
    waiting = demo.await_approval()

    # The worst case: what would have stopped the CRM is killed too.
    keeper = demo.child("patient")
    keeper.kill()
    demo.kill()
    left = psutil.Process(int(demo.patient.ctl("status").stdout))
    demo.start()
    assert demo.await_approval()["id"] == waiting["id"]
    assert not left.is_running() or left.status() == psutil.STATUS_ZOMBIE
    assert heal(demo, 1)[0]["status"] == "resolved"
    assert grade(demo.patient).healed

    demo.post("/api/services/crm/pause")
    demo.post("/api/demo/faults/provider-outage")
    assert demo.patient.failing_checks()
    assert demo.post("/api/demo/reset").status_code == 202
    assert not demo.patient.failing_checks()

    demo.process.terminate()
    assert demo.process.wait(60) == 0
    assert not any(map(listening, ports_of(demo.patient)))


def test_a_busy_port_is_a_clear_error_and_starts_no_patient(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = mayday("demo", "--state", tmp_path, "--port", busy.getsockname()[1])
    assert done.returncode == 2 and "choose another --port" in done.stderr and "Traceback" not in done.stderr
    assert not (tmp_path / "crm").exists()


def test_a_folder_with_somebody_elses_settings_is_left_alone(tmp_path):
    (tmp_path / "mayday.toml").write_text("# mine")
    done = mayday("demo", "--state", tmp_path, "--port", free_port())
    assert done.returncode == 2 and "choose an empty folder" in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "mayday.toml").read_text() == "# mine"


def test_there_is_no_patient_outside_the_demo(shop, run_mayday):
    api = run_mayday(shop.settings(), cold=True)
    assert api.http.get("/api/demo").status_code == 404
    assert api.post("/api/demo/faults/crash").status_code == 404
    assert api.post("/api/demo/reset").status_code == 404
