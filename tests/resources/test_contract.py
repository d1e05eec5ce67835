"""What every driver must do."""

import os
import signal
import subprocess
import sys

import pytest

from mayday.rules.fixes.fix import Fix, SetMode, SetRow
from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import enforce_leases, revert
from mayday.tools.planning.plan import plan
from mayday.tools.planning.preview import preview
from mayday.tools.resources.errors import Refused, WriteConflict
from tests.resources.kinds import KINDS
from tests.resources.troubles import break_after_a_healthy_patrol
from tests.support import PROJECT
from tests.support.tools import applied, changer, order

WITHOUT_ROOTS_RIGHTS = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


@pytest.fixture(params=[pytest.param(name, marks=[pytest.mark.slow] * (name == "images")) for name in KINDS])
def name(request, monkeypatch):
    if request.param == "images":
        monkeypatch.setenv("DOCKER_HOST", request.getfixturevalue("engine").address)
    return request.param


@pytest.fixture
def kind(name, tmp_path):
    return KINDS[name](tmp_path)


def expected(kind, *values):
    return list(values[: len(kind.keys)])


def values(kind):
    return [kind.get(key) for key in kind.keys]


def in_a_process(trouble, name, folder, *wrapper):
    command = [*wrapper, sys.executable, "-m", "tests.resources.troubles", trouble, name, folder]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True)


def test_every_driver_is_held_to_the_contract(tmp_path):
    assert {driver.name for driver in KINDS["files"](tmp_path).open().resources.drivers} == KINDS.keys()


def test_a_fix_is_shown_applied_and_reverted(kind):
    site, fix = break_after_a_healthy_patrol(kind)
    previewed = preview(site, fix)
    assert [line[0] + line[-3:] for line in previewed.diff.splitlines() if line.endswith(("bad", "good"))] == [
        "-bad",
        "+ood",
    ] * len(kind.keys) * kind.shows_values
    assert [(part.area, part.restores) for part in previewed.parts] == [(kind.area, True)] * len(kind.keys)
    op = applied(site, fix)
    assert values(kind) == expected(kind, "good", "good")
    assert revert(changer(site), op).edited == ()
    assert values(kind) == expected(kind, "bad", "bad")


def test_a_write_is_refused_if_somebody_was_first(kind):
    site, fix = break_after_a_healthy_patrol(kind)
    write = plan(site, fix, site.tracker.look()[0])[0]
    kind.set("a", "theirs")
    with pytest.raises(WriteConflict):
        site.resources.driver_of(write).put(write)
    assert apply(changer(site), order(fix)).outcome == "moved"
    assert values(kind) == expected(kind, "theirs", "bad")


def test_a_revert_keeps_what_somebody_wrote_meanwhile(kind):
    site, fix = break_after_a_healthy_patrol(kind)
    op = applied(site, fix)
    kind.set("a", "theirs")
    assert revert(changer(site), op).edited == (fix.parts[0].path,)
    assert values(kind) == expected(kind, "theirs", "bad")


def test_taking_a_write_back_twice_does_no_more_than_once(kind):
    site, fix = break_after_a_healthy_patrol(kind)
    writes = site.history.get(applied(site, fix)).writes
    for interrupted in (False, False, True):
        assert [site.resources.driver_of(write).take_back(write, interrupted) for write in writes] == [False] * len(
            writes
        )
        assert values(kind) == expected(kind, "bad", "bad")


def test_a_revert_goes_where_the_write_went_although_the_settings_have_changed(kind, name, tmp_path):
    site, fix = break_after_a_healthy_patrol(kind)
    op = applied(site, fix)
    elsewhere = KINDS[name](tmp_path, "elsewhere")
    for key in kind.keys:
        elsewhere.set(key, "good")
    assert revert(changer(elsewhere.open()), op).stuck is None
    assert (values(kind), values(elsewhere)) == (expected(kind, "bad", "bad"), expected(kind, "good", "good"))


def test_a_kill_between_two_writes_leaves_nothing_behind(kind, name, tmp_path):
    done = in_a_process("killed", name, tmp_path)
    assert (done.returncode, values(kind)) == (-signal.SIGKILL, expected(kind, "good", "bad")), done.stderr
    assert enforce_leases(changer(kind.open())).stuck is None
    assert values(kind) == expected(kind, "bad", "bad")


def test_what_cannot_be_read_is_reported_and_not_taken_for_deleted(name, tmp_path):
    done = in_a_process("unreadable", name, tmp_path, *WITHOUT_ROOTS_RIGHTS)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_closed_folders_behind_links_and_around_logs_are_not_taken_for_empty(tmp_path):
    case = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "tests/resources/closed_folders.py"]
    command = [*WITHOUT_ROOTS_RIGHTS, *case, "--basetemp", tmp_path / "case"]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


# An image lies in the engine's own store. tests/scenarios/deploys/test_images.py has a write that fails halfway.
@pytest.mark.parametrize("name", [name for name in KINDS if name != "images"])
def test_a_full_disk_tears_nothing(name, tmp_path):
    if subprocess.run(["unshare", "-m", "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("this user may not mount a small disk")
    done = in_a_process("full", name, tmp_path, "unshare", "-m")
    assert done.returncode == 0, done.stderr


def test_a_part_that_the_driver_does_not_know_is_refused(kind, name):
    site, fix = break_after_a_healthy_patrol(kind)
    path, base = fix.parts[0].path, fix.parts[0].base
    strange = (
        SetRow(path=path, base=base, value="x")
        if name == "files"
        else SetMode(path=path, base=base, base_mode=0, mode=0o644)
    )
    assert "is not that kind of thing" in preview(site, Fix(parts=(strange,))).problem
    with pytest.raises(Refused, match="cannot tell what"):
        site.resources.driver(path).facts(strange, None, None)


def test_a_write_by_an_unknown_driver_is_not_reverted_by_another(kind):
    site, fix = break_after_a_healthy_patrol(kind)
    op = applied(site, fix)
    site.history.get(op).writes[0].driver = "cluster"
    assert "knows no resource of the kind `cluster`" in revert(changer(site), op).stuck
    assert values(kind) == expected(kind, "good", "bad")
