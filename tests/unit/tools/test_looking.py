import contextlib
import sqlite3
import tomllib

import pytest

from mayday.rules.fixes.fix import RELOAD_ONLY, Draft, Fix, RunAction
from mayday.rules.investigation.retrospective import Sign, look_back
from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import revert
from mayday.tools.changes.tending import tend_operation
from mayday.tools.monitor.patrols import patrol
from mayday.tools.planning.drafts import draft_fix
from mayday.tools.planning.preview import preview
from mayday.tools.reading.differences import snapshot_diff
from tests.support.apps.shop import UNJAM
from tests.support.tools import applied, changer, drafted, order, undoing_everything

RENDER = {"path": "app/view.txt", "old": "header", "new": "top"}


def test_a_log_check_judges_a_fix_by_the_lines_that_come_after_it(shop, open_site):
    checks = [*shop.settings()["check"], {"name": "quiet", "log": "cannot use", "max_age": "700ms"}]
    site = open_site(shop.settings(check=checks, quiet=0))
    patrol(site)
    shop.break_config()
    wrong = applied(site, drafted(site, {"path": "conf/app.conf", "old": "workers = 2", "new": "workers = 3"}))
    assert {check.name for check in tend_operation(changer(site), wrong, "passing").health.failing} == {"home", "quiet"}
    revert(changer(site), wrong)
    assert tend_operation(changer(site), applied(site, undoing_everything(site)), "passing").health.healthy


def test_a_restart_by_hand_counts_after_a_reload_that_hung(shop, open_site):
    shop.before("reload", "sleep 20")
    hung = {"name": "answers", "command": ["sh", "-c", "[ ! -e run/hung ] || sleep 20"], "timeout": "500ms"}
    site = open_site(shop.settings(check=[hung], reload_timeout="100ms", quiet=0))
    shop.write("run/hung", "")
    given = order(RELOAD_ONLY, commit=True)
    assert apply(changer(site), given).outcome == "failed"
    tend_operation(changer(site), given.op, "once")
    revert(changer(site), given.op)
    (shop.root / "run/hung").unlink()
    assert site.health().healthy


def test_a_late_look_at_an_old_trial_leaves_the_current_one_its_lease(shop, site):
    shop.outage()
    revert(changer(site), old := applied(site, drafted(site, RENDER)))
    applied(site, drafted(site, RENDER))
    tend_operation(changer(site), old, "once")
    assert changer(site).lapsed() == []


def test_an_approved_action_does_not_run_with_another_command(shop, site):
    shop.jam()
    fix = Fix(parts=(RunAction(name="unjam"),))
    shown = preview(site, fix).result
    other = site.service.action[0].model_copy(update={"command": (*UNJAM["command"], "--all")})
    site.configure(site.service.model_copy(update={"action": (other,)}))
    assert apply(changer(site), order(fix, commit=True, approved=True, result=shown)).outcome == "moved"
    assert shop.runs("unjam") == 0


def test_a_row_that_the_service_writes_itself_can_be_ignored(shop, site):
    site.configure(site.service.model_copy(update={"ignore": ("row:ban*",)}))
    state = site.health().state
    shop.sql("update settings set value = 'tick' where name = 'banner'")
    assert (site.health().state, snapshot_diff(site).differences) == (state, ())
    assert "ignores that row" in draft_fix(site, [Draft(row="banner", new="ours")]).problem


def test_the_code_that_a_shadow_starts_can_still_be_fixed(shop, open_site):
    shop.write("app/main.py", "print(1)\n")
    site = open_site(shop.settings(shadow={"command": ["python3", "{dir}/app/main.py", "{port}"]}))
    assert "app/main.py" in site.tracker.look()[0]


@pytest.mark.parametrize(("kind", "passes"), [("lost-line", True), ("added-line", False)])
def test_the_reviewers_check_works_and_leaves_its_file_within_reach(shop, open_site, kind, passes):
    shop.write("app/my views.py", "-x = 1\n").chmod(0o755)
    sign = Sign(kind=kind, at=1, path="app/my views.py", text="-x = 1")
    suggested = tomllib.loads(look_back(3, 2, True, [sign], [], 1).suggested_check)["service"]["check"]
    site = open_site(shop.settings(check=[*shop.settings()["check"], *suggested]))
    assert site.health().checks[-1].passed == passes
    assert "app/my views.py" in site.tracker.latest


def test_the_rows_of_a_locked_database_count_as_unchanged_until_it_is_free(shop, site):
    before = site.tracker.look()[1]
    with contextlib.closing(sqlite3.connect(shop.root / "shop.db", isolation_level=None)) as other:
        other.executescript("begin exclusive; delete from settings")
        for _ in range(2):
            assert site.tracker.look()[1] == before
            assert "locked" in site.tracker.problem
        other.execute("commit")
    assert site.tracker.look()[1] != before
    assert site.tracker.problem is None
