import shutil
import subprocess

import pytest

from mayday.tools.planning.preview import preview
from mayday.tools.probes.diagnosing import diagnose
from mayday.tools.probes.host.inspecting import host_inspect
from tests.scenarios.host.notes import DEAD, approved, commit, is_turned_down, leading, learned

FLAG = "public/.maintenance"


@pytest.fixture
def job():
    """Starts a process that stands for an updater."""
    started = []
    yield lambda **options: started.append(subprocess.Popen(["sleep", "600"], **options)) or started[-1]
    for process in started:
        process.kill()
        process.wait()


def test_a_dead_updaters_flag_is_moved_aside_with_no_restart(start, watch):
    site = watch(notes := start())
    main, flag = notes.main, notes.write(FLAG, f"{DEAD}\n")
    finding = leading(site)
    assert (finding.kind, finding.subject) == ("leftover", FLAG)
    assert preview(site, finding.fix).controllable
    assert commit(site, finding.fix)
    assert not flag.exists()
    assert notes.main == main


def test_a_flag_whose_maker_lives_is_named_and_left(start, watch, job):
    site = watch(notes := start())
    notes.write(FLAG, f"pid={(updater := job()).pid}\n")
    finding = leading(site)
    assert (finding.kind, finding.fix) == ("held_marker", None)
    assert f"process {updater.pid}" in finding.summary


def test_a_flag_that_names_no_maker_is_left_unless_a_log_ends_with_a_death(start, watch, job):
    site = watch(notes := start())
    notes.write(FLAG, "")
    assert (leading(site).kind, leading(site).fix) == ("flag_set", None)
    notes.write("logs/update.log", "updating\nKilled\n")
    assert leading(site).fix
    job(cwd=notes.root, start_new_session=True)
    notes.write(FLAG, "")
    assert (leading(site).kind, leading(site).fix) == ("held_marker", None)


@pytest.mark.parametrize("change", ["rewritten", "opened"])
def test_a_flag_that_somebody_takes_up_after_the_approval_stays(start, watch, job, change):
    site = watch(notes := start())
    flag = notes.write(FLAG, f"{DEAD}\n")
    given = approved(site, leading(site).fix)
    if change == "rewritten":
        flag.write_text(f"{job().pid}\n")
    else:
        with flag.open() as file:
            job(stdin=file)
    assert is_turned_down(site, given)
    assert flag.exists()


def test_the_lock_of_a_killed_service_is_moved_aside_once_it_stops_a_start(start, watch):
    site = watch(notes := start(lock="run/app.lock"))
    notes.kill()
    assert leading(site).kind == "stopped"
    assert not notes.restart()
    finding = leading(site)
    assert (finding.kind, finding.subject) == ("leftover", "run/app.lock")
    assert not preview(site, finding.fix).controllable
    assert commit(site, finding.fix)


def test_a_folder_for_run_time_files_that_a_reboot_lost_is_made_again(base, start, watch):
    folder = base / "run/notes"
    folder.mkdir(parents=True)
    folder.chmod(0o750)
    site = watch(notes := start(pid_file=str(folder / "app.pid")))
    shutil.rmtree(folder)
    learned(site)  # it runs on without the folder
    notes.kill()
    assert not notes.restart()
    finding = leading(site)
    assert (finding.kind, finding.subject) == ("lost_folder", str(folder))
    assert "/etc/tmpfiles.d" in finding.next[1]

    given = approved(site, finding.fix)
    folder.mkdir(0o700)
    assert is_turned_down(site, given)
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.rmdir()

    assert commit(site, finding.fix)
    assert folder.stat().st_mode & 0o777 == 0o750
    learned(site)


def test_a_lost_folder_of_data_is_named_and_not_replaced_by_an_empty_one(start, watch):
    site = watch(notes := start())
    shutil.rmtree(notes.root / "data")
    finding = leading(site)
    assert (finding.kind, finding.subject, finding.fix) == ("lost_folder", "data", None)


def test_a_flag_of_any_name_is_known_by_the_setting_that_tests_for_it(start, watch):
    site = watch(notes := start(if_exists="public/closed"))
    other, flag = notes.write("public/visits", f"{DEAD}\n"), notes.write("public/closed", f"{DEAD}\n")
    assert commit(site, leading(site).fix)
    assert other.exists() and not flag.exists()


def test_a_pid_file_whose_id_now_belongs_to_another_program_is_stale_and_that_program_lives(start, watch, job):
    site = watch(notes := start(lock="run/server.pid"))
    notes.kill()
    notes.write("run/server.pid", f"{(neighbour := job(cwd='/')).pid}\n")
    assert not notes.restart()
    finding = leading(site)
    assert f"its id, {neighbour.pid}, now belongs to another" in finding.summary
    assert commit(site, finding.fix)
    assert neighbour.poll() is None


def test_a_lock_that_shows_no_death_is_moved_only_if_a_person_agrees(shop, open_site):
    check = {"name": "import", "command": ["sh", "-c", "if [ -e job.lock ]; then echo job.lock is locked; exit 1; fi"]}
    site = learned(open_site(shop.settings({"host": "auto"}, check=[check], quiet=0)))
    shop.write("job.lock", "")
    assert preview(site, leading(site).fix).gate.level == "ask-first"
    shop.write("job.lock", f"{DEAD}\n")
    assert preview(site, leading(site).fix).gate.level == "auto"


@pytest.mark.parametrize("patrolled", [False, True], ids=["restarted at once", "restarted after a healthy patrol"])
def test_a_lock_that_no_error_speaks_of_yields_to_an_edit_that_the_errors_name(start, watch, job, patrolled):
    site = watch(notes := start())
    notes.configure(theme="neon")
    if patrolled:
        learned(site)
    lock = notes.write("deploy.lock", "")
    assert notes.restart()
    notes.write("logs/proxy.log", "ERROR the page is unavailable\n")
    edit, leftover = diagnose(site).diagnosis.findings[:2]
    assert (edit.kind, leftover.kind, leftover.rules_out_edits) == ("named_edit", "leftover", False)
    assert host_inspect(site, "leftovers").findings[0].certainty == leftover.certainty
    with lock.open() as file:
        job(stdin=file)
    assert leading(site).kind == "held_marker"  # the deploy is still under way
