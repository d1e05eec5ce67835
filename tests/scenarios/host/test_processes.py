import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest

from mayday.rules.fixes.fix import RELOAD_ONLY
from mayday.tools.probes.diagnosing import diagnose
from mayday.tools.probes.host import file_locks, limits
from tests.scenarios.host.notes import approved, commit, end, is_alive, is_turned_down, leading


def strand_worker(notes):
    """Kills the main process alone. The worker keeps the port and answers nothing."""
    main = notes.main
    [worker] = main.children()
    worker.send_signal(signal.SIGSTOP)
    end(main)
    return worker


def impatient(notes):
    return {"check": [{"name": "home", "url": notes.url, "timeout": "3s"}]}


@pytest.mark.slow
def test_its_own_orphan_is_ended_and_a_neighbour_that_runs_the_same_program_is_not(start, watch):
    neighbour = start("neighbour")
    site = watch(notes := start(), **impatient(notes), settle="30s")
    worker = strand_worker(notes)
    finding = leading(site)
    assert (finding.kind, finding.details["holders"][0]["pid"]) == ("orphans", worker.pid)
    assert commit(site, finding.fix)
    assert not is_alive(worker)
    assert neighbour.get("").status_code == 200


@pytest.mark.slow
def test_a_neighbour_that_takes_the_port_after_the_approval_is_named_and_left(start, watch):
    neighbour = start("neighbour")
    site = watch(notes := start(), **impatient(notes))
    worker = strand_worker(notes)
    given = approved(site, leading(site).fix)
    end(worker)
    neighbour.configure(port=notes.port, theme="neon")
    assert neighbour.restart()
    assert is_turned_down(site, given)

    assert not notes.restart()
    finding = leading(site)
    assert (finding.kind, finding.fix) == ("port_taken", None)
    assert str(neighbour.root) in finding.summary
    assert is_alive(neighbour.main)


def test_a_process_at_its_limit_of_open_files_is_named_and_restarted(start, watch):
    site = watch(notes := start())
    notes.get("leak-files")
    finding = leading(site)
    assert (finding.kind, finding.details["limit"], finding.fix) == ("out_of_files", 64, RELOAD_ONLY)
    assert "of them are /dev/null" in finding.summary
    assert commit(site, finding.fix)


def test_a_process_at_its_limit_of_memory_is_named_and_restarted(start, watch):
    site = watch(notes := start())
    notes.get("leak-memory")
    finding = leading(site)
    assert finding.kind == "out_of_memory"
    assert "its limit is 210 MB" in finding.summary
    assert commit(site, finding.fix)


@pytest.mark.parametrize(
    ("in_group", "on_host", "kind"), [(1, 1, "killed_for_memory"), (0, 1, "stopped"), (None, 1, "killed_for_memory")]
)
def test_a_kill_is_put_down_to_memory_only_if_the_kernel_counted_it(
    start, watch, tmp_path, monkeypatch, in_group, on_host, kind
):
    """The kernel's counters are files of the test's own here, because a real kill takes a control group."""
    notes = start()
    monkeypatch.setattr(limits, "PROC", tmp_path)
    monkeypatch.setattr(limits, "CGROUPS", tmp_path)
    for folder in (str(notes.main.pid), "notes.service"):
        (tmp_path / folder).mkdir()
    (tmp_path / f"{notes.main.pid}/cgroup").write_text("0::/notes.service\n")
    counters = {tmp_path / "notes.service/memory.events": in_group, tmp_path / "vmstat": on_host}
    for counter in counters:
        counter.write_text("oom 0\noom_kill 0\n")
    site = watch(notes)
    notes.kill()
    for counter, count in counters.items():
        counter.write_text("" if count is None else f"oom 0\noom_kill {count}\n")
    finding = leading(site)
    assert finding.kind == kind
    assert ("probably" in finding.summary) == (in_group is None)


@pytest.mark.slow
def test_another_program_that_inherited_the_socket_is_an_orphan_too(start, watch):
    site = watch(notes := start(), **impatient(notes), settle="30s")
    notes.get("export")
    [worker, export] = notes.main.children(recursive=True)
    end(notes.main, worker)
    finding = leading(site)
    assert (finding.kind, finding.details["holders"][0]["name"]) == ("orphans", "sleep")
    assert commit(site, finding.fix)
    assert not is_alive(export)


def locking_job(notes):
    """Holds the database's lock until it reads a line."""
    script = "import sqlite3, sys; (db := sqlite3.connect(sys.argv[1])).execute('begin exclusive'); input('\\n')"
    command = [sys.executable, "-uc", script, notes.root / "data/notes.db"]
    job = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/")
    job.stdout.readline()
    return job


def test_a_job_that_keeps_the_database_locked_is_named_and_left(start, watch):
    site = watch(notes := start(database="data/notes.db"))
    with locking_job(notes) as job:
        finding = leading(site)
        job.communicate(b"\n")
    assert (finding.kind, finding.fix, finding.reload_may_help) == ("locked_file", None, False)
    assert f"data/notes.db is locked, and the lock is held by process {job.pid}" in finding.summary


def test_a_lock_that_is_gone_at_the_second_look_is_not_blamed(start, watch, monkeypatch):
    site = watch(notes := start(database="data/notes.db"))
    with locking_job(notes) as job:
        monkeypatch.setattr(file_locks, "time", SimpleNamespace(sleep=lambda _: job.communicate(b"\n")))
        diagnosis = diagnose(site).diagnosis
        assert job.returncode == 0
    assert "database is locked" in diagnosis.error
    assert "locked_file" not in [finding.kind for finding in diagnosis.findings]


def test_the_diagnosis_of_a_hang_waits_for_no_lock_if_none_is_held(start, watch, monkeypatch):
    notes, waits = start(database="data/notes.db"), []
    site = watch(notes, check=[{"name": "home", "url": notes.url, "timeout": "1s"}])
    monkeypatch.setattr(file_locks, "time", SimpleNamespace(sleep=waits.append))
    for process in notes.main.children():
        process.send_signal(signal.SIGSTOP)
    assert (leading(site).kind, waits) == ("frozen", [])
