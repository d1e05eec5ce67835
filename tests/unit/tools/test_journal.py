import errno
import os
import time

import pytest

from mayday.rules.fixes.fix import Fix, RunAction
from mayday.state import State
from mayday.tools.changes import journal
from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import enforce_leases, keep, revert, undo
from mayday.tools.changes.tending import tend_operation
from mayday.tools.monitor.patrols import patrol
from mayday.tools.planning.preview import preview
from mayday.tools.resources.files import writer
from mayday.tools.site import Site
from tests.support.apps.shop import CONF, UNJAM
from tests.support.processes import mayday
from tests.support.tools import applied, changer, drafted, order, undoing_everything
from tests.support.waiting import until

UNJAMMING = Fix(parts=(RunAction(name="unjam"),))


class Killed(BaseException):
    pass


def restarted(site):
    return Site(site.service, State(site.state_folder), site.config_path)


def test_asking_twice_applies_once(shop, site):
    shop.break_config()
    given = order(undoing_everything(site))
    reloads = shop.runs("reload")
    assert apply(changer(site), given) == apply(changer(site), given)
    assert shop.runs("reload") == reloads + 1


def test_a_late_apply_cannot_write_even_after_a_restart(shop, site):
    shop.break_config()
    broken, given = shop.files(), order(undoing_everything(site))
    revert(changer(site), given.op)
    assert apply(changer(restarted(site)), given).outcome == "lapsed"
    assert apply(changer(site), order(given.fix, issued=time.time() - 7200)).outcome == "lapsed"
    assert shop.files() == broken


def test_nothing_is_written_to_a_file_that_changed_since_the_fix_was_made(shop, site):
    shop.break_config()
    fix = undoing_everything(site)
    shop.edit("conf/app.conf", "workers = 2", "workers = 3")
    theirs = shop.files()
    assert apply(changer(site), order(fix)).outcome == "moved"
    assert shop.files() == theirs


def test_nothing_is_written_to_a_service_that_no_longer_fails(shop, site):
    assert apply(changer(site), order(UNJAMMING, commit=True)).outcome == "healthy"
    assert shop.runs("unjam") == 0


@pytest.mark.parametrize(("level", "commit"), [("never", False), ("ask-first", False), ("approve", True)])
def test_the_tool_server_itself_holds_the_policy(shop, open_site, level, commit):
    site = open_site(shop.settings(policy={"config": level}, quiet=0))
    patrol(site)
    shop.break_config()
    fix = undoing_everything(site)
    assert apply(changer(site), order(fix, commit=commit)).outcome == "refused"
    assert apply(changer(site), order(fix, commit=commit, approved=True)).outcome == (
        "refused" if level == "never" else "applied"
    )


def test_a_lease_that_runs_out_reverts_the_trial(shop, open_site):
    site = open_site(
        shop.settings(
            quiet=0, lease="10ms", check=[{"name": "file", "file": "run/ok", "max_age": "1h", "timeout": "10ms"}]
        )
    )
    before = shop.files()
    applied(site, drafted(site, {"path": "conf/app.conf", "old": "30", "new": "5"}))
    until(lambda: enforce_leases(changer(site)).lines)
    assert shop.files() == before


def test_a_restart_reverts_a_trial_but_not_a_fix_that_is_soaking(shop, site):
    shop.break_config()
    broken, fix = shop.files(), undoing_everything(site)
    applied(site, fix)
    assert patrol(restarted(site)).health is None
    site = restarted(site)
    assert enforce_leases(changer(site)).lines
    assert shop.files() == broken
    assert tend_operation(changer(site), applied(site, fix, commit=True), "passing").in_place
    assert not enforce_leases(changer(restarted(site))).lines
    assert shop.read("conf/app.conf") == CONF


@pytest.mark.parametrize("written", [0, 40, 70, len(CONF)])
def test_a_write_that_was_cut_short_is_put_back(shop, site, monkeypatch, written):
    shop.break_config()
    broken, fix = shop.files(), undoing_everything(site)

    def torn(path, data, *_):
        with path.open("r+b") as file:
            file.write(data[:written])
        raise Killed

    with monkeypatch.context() as patched, pytest.raises(Killed):
        patched.setattr(writer, "_overwrite", torn)
        apply(changer(site), order(fix))
    enforce_leases(changer(restarted(site)))
    assert shop.files() == broken


def test_nothing_is_written_if_the_undo_record_cannot_be(shop, site, monkeypatch):
    shop.break_config()
    broken, fix = shop.files(), undoing_everything(site)

    monkeypatch.setattr(os, "fsync", no_space)
    result = apply(changer(site), order(fix))
    assert (result.outcome, shop.files()) == ("refused", broken)
    assert "No space left" in result.reason


def no_space(descriptor):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def test_a_fix_counts_as_kept_only_once_the_journal_says_so(shop, site, monkeypatch):
    shop.break_config()
    op = applied(site, undoing_everything(site), commit=True)
    tend_operation(changer(site), op, "passing")
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", no_space)
        refused = keep(changer(site), op)
    assert (refused.kept, site.history.get(op).stage) == (False, "soaking") and "No space left" in refused.problem
    assert keep(changer(site), op).kept and restarted(site).history.get(op).stage == "kept"


def test_a_revert_that_the_journal_missed_is_not_repeated_over_a_later_fix(shop, site, monkeypatch):
    shop.break_config()
    fix = undoing_everything(site)
    trial = applied(site, fix)
    with monkeypatch.context() as patched:
        patched.setattr(journal, "write_durably", lambda *_: no_space(0))
        assert revert(changer(site), trial).stuck is None
    tend_operation(changer(site), applied(site, fix, commit=True), "passing")
    assert not enforce_leases(changer(restarted(site))).lines
    assert shop.read("conf/app.conf") == CONF


def test_an_irreversible_action_starts_once_for_its_key(shop, site):
    shop.outage()
    assert apply(changer(site), order(UNJAMMING)).outcome == "refused"
    revert(changer(site), applied(site, UNJAMMING, commit=True, once="key"))
    assert apply(changer(restarted(site)), order(UNJAMMING, commit=True, once="key")).outcome == "refused"
    assert shop.runs("unjam") == 1


def test_an_action_that_times_out_stops_all_writes_until_a_person_answers(shop, open_site):
    site = open_site(shop.settings(quiet=0, action=[UNJAM | {"timeout": "200ms"}]))
    shop.before("unjam", "sleep 600")
    shop.jam()
    assert "outcome is unknown" in apply(changer(site), order(UNJAMMING, commit=True)).reason
    assert apply(changer(site), order(Fix(), commit=True)).outcome == "stuck"
    assert undo(changer(site)).stuck is None
    assert apply(changer(site), order(Fix(), commit=True)).outcome == "applied"


def test_files_that_the_reload_refused_are_not_healthy_though_the_old_process_serves_on(shop, site):
    shop.edit("conf/app.conf", "workers = 2", "workers !! 2")
    shop.outage()
    given = order(Fix(), commit=True)
    assert "syntax error" in apply(changer(site), given).reason
    revert(changer(site), given.op)
    shop.outage(False)
    found = patrol(restarted(site))
    assert (found.recorded, [check.symptom for check in found.health.failing]) == (False, ["reload"])


def test_the_undo_of_another_incident_leaves_a_trial_alone(shop, site):
    shop.break_config()
    applied(site, undoing_everything(site))
    tried = shop.files()
    assert mayday("undo", "another", "--config", site.config_path, "--state", site.state_folder).returncode == 2
    assert shop.files() == tried


def test_undo_takes_a_committed_fix_back_with_no_server_and_a_person_is_asked_next_time(shop, site):
    shop.break_config()
    broken, fix = shop.files(), undoing_everything(site)
    op = applied(site, fix, commit=True)
    tend_operation(changer(site), op, "passing")
    assert keep(changer(site), op).kept
    arguments = ("undo", "--config", site.config_path, "--state", site.state_folder)
    assert mayday(*arguments).stdout == "Nothing is unfinished.\n"
    assert mayday(*arguments, "another").returncode == 2
    site.config_path.write_text("not even TOML")
    assert mayday(*arguments, "incident").returncode == 0
    assert (shop.files(), shop.error()) == (broken, "cannot use backend = elsewhere")
    assert preview(restarted(site), fix).gate.level == "ask-first"


def test_a_healthy_patrol_reads_no_unchanged_file(shop, site):
    def reads():
        before = site.resources.files.tree.reads
        assert patrol(site).recorded
        return site.resources.files.tree.reads - before

    until(lambda: reads() == 0)
    shop.edit("app/view.txt", "header", "HEADER")
    assert reads() >= 1
    assert len(site.generations.newest_first) == 2
