"""A service on a disk of 4 MB that fills up. test_disk.py runs these in a mount namespace."""

import errno
import itertools
import os
import subprocess
import tarfile

import pytest

from mayday.rules.fixes.fix import RELOAD_ONLY
from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import enforce_leases, revert
from mayday.tools.monitor.patrols import patrol
from mayday.tools.planning.preview import preview
from mayday.tools.probes.host import outlook
from mayday.tools.resources.host import freeing
from tests.scenarios.host.notes import DEAD, approved, commit, is_turned_down, leading, learned
from tests.support.tools import changer, order
from tests.support.waiting import until

CHUNK = b"a line of a log\n" * 4096


@pytest.fixture
def notes(base, start, monkeypatch):
    monkeypatch.setattr(freeing, "SPARE", 0)
    (root := base / "notes").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,nr_inodes=400", "none", root], check=True)
    yield (started := start())
    started.close()
    subprocess.run(["umount", "--lazy", root], check=True)


def fill(write):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        for number in itertools.count(1):
            write(number)


def rotate(notes):
    fill(lambda number: notes.write(f"logs/app.log.{number}", CHUNK, days_old=number))


def names(notes):
    return {str(path.relative_to(notes.root)) for path in notes.root.rglob("*")}


def test_the_oldest_rotated_logs_go_and_no_more_than_needed_and_a_copy_is_kept(notes, watch):
    site = watch(notes, {"host": "auto"})
    rotate(notes)
    before, finding = names(notes), leading(site)
    assert finding.kind == "disk_full"
    assert "mostly app.log.*" in finding.summary
    assert finding.details["heaps"][0]["path"] == "logs"
    assert "gained 4.2 MB" in finding.changed[0]
    shown = preview(site, finding.fix).diff
    assert "This cannot be undone." in shown
    assert apply(changer(site), order(finding.fix)).outcome == "refused"  # as a trial

    assert commit(site, finding.fix)
    gone = before - names(notes)
    numbers = {name: int(name.rpartition(".")[2]) for name in before if name.startswith("logs/app.log.")}
    assert gone == set(sorted(numbers, key=numbers.get)[-len(gone) :])
    assert 16 <= len(gone) <= 17
    assert all(f"- {name} (" in shown for name in gone)
    [archive] = site.home.glob("rescued/*/*.tar.gz")
    with tarfile.open(archive) as tar:
        assert tar.extractfile(str(notes.root / min(gone, key=numbers.get))[1:]).read() == CHUNK


def test_a_runaway_log_loses_its_old_part_and_keeps_its_writer_and_its_last_lines(notes, watch):
    site = watch(notes)
    with open(notes.root / "logs/debug.log", "wb", buffering=0) as log:
        fill(lambda _: log.write(CHUNK))
        finding = leading(site)
        assert "logs/debug.log" in finding.summary
        assert commit(site, finding.fix)
        log.write(b"a later line\n")
    text = (notes.root / "logs/debug.log").read_bytes()
    assert text.endswith(b"a later line\n")
    assert len(text.lstrip(b"\0")) > 2 << 20


def test_expired_sessions_give_their_inodes_back_and_no_name_of_one_is_shown(notes, watch):
    site = watch(notes)
    live = notes.write(f"sessions/sess_{'a1' * 13}", "user 7")
    fill(lambda number: notes.write(f"sessions/sess_{os.urandom(13).hex()}", "", days_old=2 + number))
    finding = leading(site)
    assert finding.kind == "no_inodes"
    said = finding.model_dump_json() + preview(site, finding.fix).diff
    assert not any(path.name in said for path in live.parent.iterdir())
    assert commit(site, finding.fix)
    assert live.exists()


@pytest.mark.parametrize(
    "name", ["data/uploads/{}.jpg", "backups/app.log.{}", "logs/{:06}.log", "tmp/site-{}.sql", "archive/part{}"]
)
def test_what_is_not_known_to_be_expendable_is_named_and_left(notes, watch, name):
    site = watch(notes)
    notes.write("logs/app.log.1", "small", days_old=9)
    notes.write("logs/app.log.2", "small", days_old=10)
    fill(lambda number: notes.write(name.format(number), CHUNK, days_old=100))
    finding = leading(site)
    assert (finding.kind, finding.fix) == ("disk_full", None)
    assert os.path.dirname(name) in finding.summary


def test_logs_that_the_runbook_says_to_keep_are_left(notes, watch):
    notes.write("docs/runbook.md", "Restart with care. The files in `logs/` must be kept for seven years.\n")
    site = watch(notes)
    rotate(notes)
    assert leading(site).fix is None


@pytest.mark.parametrize("change", ["room", "written", "opened"])
def test_nothing_goes_if_the_precondition_fails_after_the_approval(notes, watch, change):
    site = watch(notes)
    rotate(notes)
    given, before = approved(site, leading(site).fix), names(notes)
    notes.write("public/.maintenance", "")  # so that the service still fails
    chosen = notes.root / "logs/app.log.60"
    with (
        chosen.open("rb") as file,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, pass_fds=[file.fileno()] * (change == "opened")),
    ):
        if change == "room":
            subprocess.run(["mount", "-o", "remount,size=8m", notes.root], check=True)
        if change == "written":
            chosen.touch()
        assert is_turned_down(site, given)
    assert before <= names(notes)


def test_a_deleted_log_that_the_service_holds_open_is_freed_by_a_reload(notes, watch):
    site = watch(notes)
    log = notes.write("logs/held.log", "")
    notes.get("hold")
    with log.open("ab", buffering=0) as file:
        fill(lambda _: file.write(CHUNK))
    log.unlink()
    finding = leading(site)
    assert "logs/held.log (4.2 MB) was deleted" in finding.summary
    assert finding.fix == RELOAD_ONLY


def test_a_disk_that_keeps_filling_is_a_warning_until_it_stops(notes, watch, monkeypatch):
    monkeypatch.setattr(outlook, "SPACING", 0)
    monkeypatch.setattr("mayday.rules.host.outlook.LEAST_SPAN", 0)
    site = watch(notes)

    def warnings():
        return [each.text for each in patrol(site).warnings if str(notes.root) in each.text]

    for number in range(3):
        assert not warnings()
        notes.write(f"data/{number}", CHUNK * 4)
        learned(site)
    [warning] = warnings()
    assert f"The disk at {notes.root} will be full in about" in warning
    learned(learned(site))
    assert not warnings()


def test_a_flag_comes_back_whole_or_not_at_all_while_the_disk_is_full(notes, watch):
    site = watch(notes, {"host": "auto"})
    flag = notes.write("public/.maintenance", f"{DEAD}\n")
    trial = order(leading(site).fix)
    assert apply(changer(site), trial).outcome == "applied"
    fill(lambda number: notes.write(f"uploads/{number}", bytes(1 << 14)))
    assert "No space left" in revert(changer(site), trial.op).stuck
    assert not flag.exists()
    (notes.root / "uploads/1").unlink()
    until(lambda: enforce_leases(changer(site)).stuck is None, "the retry")
    assert flag.read_text() == f"{DEAD}\n"
    assert not list(notes.root.rglob(".mayday-*"))
