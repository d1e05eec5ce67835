import os
import shutil

import pytest

from mayday.rules.fixes.fix import Draft
from mayday.tools.changes.operations import keep, revert
from mayday.tools.changes.tending import tend_operation
from mayday.tools.planning.drafts import draft_fix
from mayday.tools.planning.preview import preview
from mayday.tools.reading.differences import snapshot_diff
from tests.support.apps.deploys import BROKEN, VIEWS, diagnosed, healthy, point, rollback, write
from tests.support.tools import applied, changer, undoing_everything


def release(base, number, **files):
    write(base / f"releases/{number}", {"views.py": BROKEN, "logo.svg": "<svg/>"} | files)
    point(base / "current", f"releases/{number}")


@pytest.fixture
def app(releases, serve):
    return serve(releases / "current")


@pytest.mark.parametrize("dangles", [False, True])
@pytest.mark.parametrize(("root", "code"), [("", "**/*.py"), ("", "current/*.py"), ("current", "*.py")])
def test_the_link_goes_back_and_its_files_are_no_edits(releases, app, open_site, root, code, dangles):
    site = healthy(open_site(app.settings(releases / root, code=[code])))
    point(releases / "current", "releases/2") if dangles else release(releases, 2)
    app.restart()
    found = diagnosed(site).leading
    assert (found.kind, found.details["from"], found.details["to"]) == ("release", "releases/1", "releases/2")
    assert ("releases/2 does not exist" in found.summary) == dangles
    assert snapshot_diff(site).differences == ()
    op = applied(site, rollback(site), approved=True)
    assert app.get() == "Welcome to Notes"
    assert revert(changer(site), op).stuck is None
    assert os.readlink(releases / "current") == "releases/2"


def test_a_root_that_dangles_does_not_keep_mayday_from_starting(releases, app, open_site):
    healthy(open_site(app.settings(releases / "current")))
    point(releases / "current", "releases/2")
    app.restart()
    site = open_site(app.settings(releases / "current"))
    applied(site, rollback(site), approved=True)
    assert app.get() == "Welcome to Notes"


def test_a_release_that_only_the_old_process_made_look_healthy_is_never_gone_back_to(releases, app, open_site):
    site = healthy(open_site(app.settings(releases)))
    release(releases, 2)
    healthy(site)
    app.restart()
    assert diagnosed(site).leading.details["standing"] == "untested"
    op = applied(site, rollback(site), commit=True)
    tend_operation(changer(site), op, "passing")
    assert keep(changer(site), op).kept
    healthy(site)
    app.close()
    assert "release" not in [each.kind for each in diagnosed(site).findings]


def test_an_edit_in_the_live_release_is_an_edit(releases, app, open_site):
    site = healthy(open_site(app.settings(releases / "current")))
    release(releases, 2, **{"views.py": VIEWS})
    app.restart()
    healthy(site)
    write(releases / "releases/2", {"views.py": BROKEN})
    app.restart()
    assert diagnosed(site).layer == "code"
    applied(site, undoing_everything(site))
    assert (releases / "releases/2/views.py").read_text() == VIEWS


def test_a_removed_release_is_reported(releases, app, open_site):
    site = healthy(open_site(app.settings(releases)))
    release(releases, 2)
    shutil.rmtree(releases / "releases/1")
    app.restart()
    assert "releases/1 has been removed" in diagnosed(site).next[0]
    assert "has been removed" in draft_fix(site, [Draft(path="release:current", new="releases/1")]).problem
    assert "that has been healthy" in draft_fix(site, [Draft(path="release:current", new="/etc")]).problem
    assert snapshot_diff(site).differences == ()


@pytest.mark.parametrize(
    ("files", "policy", "level", "reason"),
    [
        ({}, {}, "auto", None),
        ({}, {"code": "approve"}, "approve", "policy.code"),
        ({"app.ini": "a = 1"}, {"config": "never"}, "never", "policy.config"),
        ({"logo.svg": "new"}, {}, "ask-first", "it changes logo.svg"),
        ({"logo.svg": "new"}, {"rollback": "auto"}, "auto", None),
        ({"logo.svg": "new"}, {"rollback": "never"}, "never", "policy.rollback"),
        ({"views.py": VIEWS, "logo.svg": "new"}, {"rollback": "auto", "code": "approve"}, "approve", "policy.code"),
        ({"views.py": VIEWS, "app.ini": "a = 1"}, {"code": "never"}, "auto", None),
        ({"node_modules/a/index.js": ""}, {}, "ask-first", "policy.rollback"),
        ({"app.ini": "a = 1"}, {"protect": ["a"]}, "ask-first", "protected a"),
        ({"db/migrate/20_add_pin.rb": ""}, {"rollback": "auto"}, "ask-first", "may not fit the database"),
    ],
)
def test_a_rollback_takes_the_strictest_level_of_what_it_changes(releases, open_site, files, policy, level, reason):
    keys = {"name": "it", "root": str(releases), "config": ["current/*.ini"], "code": ["current/*.py"]}
    keys |= {"check": [{"name": "any", "command": ["true"]}], "policy": {"code": "auto"} | policy}
    site = healthy(open_site(keys))
    release(releases, 2, **files)
    gate = preview(site, draft_fix(site, [Draft(path="release:current", new="releases/1")]).fix).gate
    assert gate.level == level
    assert reason in " ".join(gate.reasons) if reason else gate.reasons == ()


def test_the_diff_shows_no_secret_and_no_line_of_an_unwatched_file(releases, app, open_site):
    site = healthy(open_site(app.settings(releases)))
    release(releases, 2, **{"keys.py": 'password = "h0rse-Battery-9"\n', "private.txt": "for our eyes"})
    app.restart()
    diff = preview(site, rollback(site)).diff
    assert '+    return "Welcome to " + TITLE' in diff
    assert "private.txt" in diff
    assert "h0rse" not in diff and "our eyes" not in diff
