import subprocess
import sys
from datetime import timedelta

import pytest
from temporalio import workflow

from activities.incident import overseeing
from activities.signals import incident_workflow
from mayday.store.incident import incidents
from mayday.tools.monitor.monitor import Monitor
from temporal_client import histories
from tests.scenarios.crashes.troubles import starved
from tests.scenarios.operations.test_health import falls_silent, frozen, pings_again, problems
from tests.support import PROJECT, processes
from tests.support.api import events, verdicts
from tests.support.ports import free_port
from tests.support.servers.receivers import Hook
from tests.support.waiting import until
from workflows import presets
from workflows.incident import continuing, rounds, waiting

PRIVATELY = ["unshare", "--map-root-user", "--mount"]
MOST_EVENTS = 51_200  # Temporal terminates a workflow with a longer history
TROUBLED = "Mayday cannot work on the incidents of 1 of 1 services"


@pytest.mark.slow
def test_when_reading_the_logs_always_fails_people_hear_and_can_dismiss(
    shop, run_mayday, closing, monkeypatch, monitor
):
    hook = closing(Hook())
    mayday = run_mayday(shop.settings(), more=hook.toml() + monitor.table)
    monkeypatch.setattr(Monitor, "errors_since_healthy", lambda *_: 1 / 0)
    shop.outage()
    until(lambda: hook.events() == ["opened", "trouble"], hook.events)
    incident = mayday.await_status("inconclusive")
    assert "Mayday itself failed" in incident["trouble"]
    until(lambda: TROUBLED in problems(mayday), "/healthz to fail")
    until(lambda: falls_silent(monitor), "the watchdog to stop")
    assert mayday.answer(incident, "dismiss").status_code == 202
    until(lambda: "dismissed" in hook.events() and not problems(mayday), "the end")
    pings_again(monitor)


@pytest.mark.slow
def test_a_workflow_whose_tasks_keep_failing_is_replaced(shop, run_mayday, monkeypatch):
    def heal(case):
        assert workflow.info().task_timeout == overseeing.PATIENT_TASK, "this workflow cannot go on"
        return rounds.heal(case)

    monkeypatch.setattr("workflows.incident.workflow.heal", heal)
    mayday = run_mayday(shop.settings())
    shop.break_config()
    assert "is stalled" in events(mayday.await_status("resolved"), "restarted")[0]["text"]


@pytest.mark.slow
def test_an_answer_that_is_sent_again_and_again_hides_no_stall(shop, run_mayday, monkeypatch):
    def run_here(activity, *arguments):
        is_deaf = activity is waiting.hear_answer and workflow.info().task_timeout != overseeing.PATIENT_TASK
        assert not is_deaf, "this workflow cannot go on"
        return presets.run_here(activity, *arguments)

    mayday = run_mayday(shop.settings())
    shop.outage()
    incident = mayday.await_status("inconclusive")
    monkeypatch.setattr(waiting, "run_here", run_here)
    assert mayday.answer(incident, "dismiss").status_code == 202
    assert "is stalled" in events(mayday.await_status("dismissed"), "restarted")[0]["text"]


@pytest.mark.slow
def test_a_week_without_the_store_fits_in_a_history(shop, run_mayday, monkeypatch, postgres):
    """It counts the events that each late retry adds, and works out the rest."""
    monkeypatch.setenv("MAYDAY_DATABASE_URL", postgres.database())
    mayday = run_mayday(shop.settings())
    shop.outage()
    incident = mayday.await_status("inconclusive")
    handle = mayday.temporal.get_workflow_handle(incident_workflow(incident["id"]))

    def retries():
        history = mayday.wait_for(handle.fetch_history()).events
        return [event.event_id for event in history[before:] if event.HasField("timer_started_event_attributes")]

    before = mayday.wait_for(handle.describe()).history_length
    postgres.stop()
    try:
        mayday.wait_for(handle.signal("dismiss"))
        *_, earlier, later = until(lambda: len(found := retries()) >= 4 and found, "four late retries", every=0.5)
    finally:
        postgres.start()
    assert (later - earlier) * (timedelta(weeks=1) / presets.RARER.maximum_interval) < MOST_EVENTS
    until(lambda: (mayday.get("/api/incidents") or {}).get("incidents"), "the store")
    assert mayday.answer(incident, "dismiss").status_code == 202
    mayday.await_status("dismissed")


@pytest.mark.slow
def test_an_incident_that_makes_no_progress_is_told_and_can_be_dismissed(shop, run_mayday, closing, monkeypatch):
    async def hang(_):
        await workflow.wait_condition(lambda: False)

    monkeypatch.setattr("workflows.incident.workflow.heal", hang)
    monkeypatch.setattr(overseeing, "STEP_SLACK", -900)  # the contract's time is the longest wait
    hook = closing(Hook())
    mayday = run_mayday(shop.settings(), more=hook.toml())
    shop.outage()
    until(lambda: hook.events() == ["opened", "trouble"], hook.events)
    assert "no progress" in hook.taken[1]["incident"]["reason"]
    assert mayday.answer(mayday.incident(), "dismiss").status_code == 202
    mayday.await_status("dismissed")


@pytest.mark.slow
def test_a_restarted_worker_with_an_eighth_of_a_core_hears_a_dismissal(shop, mayday_up):
    mayday = mayday_up(shop.settings())
    for number in range(8):  # none of these edits is the cause, so they only make trials
        shop.write(f"conf/note-{number}.conf", f"note = {number}\n")
    shop.jam()
    incident = mayday.await_status("inconclusive")
    assert verdicts(incident)
    mayday.child("worker").kill()
    with starved(lambda: mayday.child("worker")):
        assert mayday.answer(incident, "dismiss").status_code == 202
        until(lambda: mayday.incident()["status"] == "dismissed", "the dismissal", patience=240)


@pytest.mark.slow
def test_a_long_history_is_cut_and_the_incident_forgets_nothing(shop, run_mayday, monkeypatch):
    monkeypatch.setattr(continuing, "LONGEST_HISTORY", 40)
    mayday = run_mayday(shop.settings())
    shop.break_code()
    mayday.decide(mayday.await_approval(), "reject", reason="not today")
    before = mayday.await_status("inconclusive")
    handle = mayday.temporal.get_workflow_handle(incident_workflow(before["id"]))
    until(lambda: mayday.wait_for(handle.describe()).history_length < 40, "a new run")
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    after = mayday.await_incident(lambda now: len(events(now, "inconclusive")) == 2)
    assert len(events(after, "approval_requested")) == 1
    assert "not today" in events(after, "brief")[-1]["data"]["notes"][0]
    numbers = [event["data"]["trial"] for event in events(after, "verdict")]
    assert numbers == sorted(set(numbers)) and verdicts(before)

    async def runs():
        row = incidents.get(mayday.store, before["id"])
        return [found.run.workflow_id async for found in histories.family(mayday.store, mayday.temporal, row)]

    assert f"{handle.id}.trial-1" in mayday.wait_for(runs())
    mayday.answer(after, "dismiss")
    mayday.await_status("dismissed")


@pytest.mark.slow
def test_people_hear_of_an_outage_while_temporal_hangs(shop, mayday_up, closing):
    hook = closing(Hook())
    mayday = mayday_up(shop.settings(check=[{"name": "home", "url": shop.url, "timeout": "2s"}]), more=hook.toml())
    with frozen(mayday.child("start-dev")):
        shop.outage()
        until(lambda: "trouble" in hook.events(), "the notice")
        assert "500" in hook.taken[hook.events().index("trouble")]["incident"]["summary"]
        shop.outage(False)
        until(lambda: "recovered" in hook.events(), "the all-clear")


@pytest.mark.slow
def test_people_hear_of_an_outage_while_the_store_hangs(shop, mayday_up, closing, postgres):
    hook, check = closing(Hook()), {"name": "home", "url": shop.url, "timeout": "2s"}
    mayday_up(shop.settings(check=[check]), more=hook.toml(), MAYDAY_DATABASE_URL=postgres.database())
    with postgres.frozen():
        shop.outage()
        until(lambda: "trouble" in hook.events(), "the notice")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "said"), [("temporal/temporal.db", "aside"), ("store/mayday.db", "cannot open the store")]
)
def test_people_hear_once_that_mayday_cannot_start(shop, mayday_up, closing, tmp_path, places, file, said):
    hook = closing(Hook())
    mayday_up(shop.settings(), more=hook.toml()).close()
    for path in (tmp_path / "state").glob(f"{file}*"):
        path.write_text("This is no database. " * 1000)
    for _ in range(2):
        done = processes.mayday("up", *places, "--port", free_port(), embedded=True)
        assert (done.returncode, said in done.stderr) == (2, True), done.stderr
    assert hook.events() == ["trouble"]
    assert "Mayday cannot start" in hook.taken[0]["incident"]["summary"]


@pytest.mark.slow
def test_mayday_works_on_a_disk_that_keeps_filling(tmp_path):
    """The case runs in a process with mounts of its own."""
    if subprocess.run([*PRIVATELY, "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    case = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/scenarios/operations/full_disk.py"]
    command = [*PRIVATELY, *case, "--basetemp", tmp_path / "case"]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
