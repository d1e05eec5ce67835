import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from mayday.rules.fixes.fix import Draft
from mayday.tools.changes.operations import revert
from mayday.tools.monitor.patrols import patrol
from mayday.tools.planning.drafts import draft_fix
from mayday.tools.planning.plan import plan
from mayday.tools.planning.preview import preview
from mayday.tools.reading.differences import snapshot_diff
from mayday.tools.resources.git import moving
from tests.support.apps.deploys import BROKEN, VIEWS, contents, diagnosed, git, healthy, rollback, write
from tests.support.tools import applied, changer
from tests.support.waiting import until


@pytest.fixture
def watch(open_site):
    """The service fails while views.py uses SITE_TITLE."""

    def start(root, **keys):
        check = {"name": "title", "command": ["sh", "-c", "! grep -q SITE_TITLE <views.py"], "timeout": 60}
        policy = {"code": "auto", "rollback": "auto"}
        settings = {"name": "it", "root": str(root), "quiet": 0, "settle": 0, "code": ["**/*.py"], "policy": policy}
        return healthy(open_site(settings | {"check": [check]} | keys))

    return start


def pull(origin, tree, **files):
    commit = origin.commit("Rename the title", {"views.py": BROKEN} | files)
    git(tree, "pull", "--ff-only")
    return commit


def test_local_edits_untracked_files_and_modes_survive_and_no_hook_runs(origin, tree, watch):
    site = watch(tree)
    bad = pull(origin, tree, **{"new/page.py": "", ".gitignore": None})
    write(tree, {"views.py": BROKEN + "# mine\n", "README": "Mine\n", "new/upload.txt": "photo"})
    (tree / "views.py").chmod(0o600)
    for hook in ("reference-transaction", "post-index-change", "post-checkout"):
        write(tree, {f".git/hooks/{hook}": "#!/bin/sh\ntouch hooked\n"})
        (tree / ".git/hooks" / hook).chmod(0o755)
    before = contents(tree)
    op = applied(site, rollback(site))
    kept = {"views.py": VIEWS + "# mine\n", "README": "Mine\n", "new/upload.txt": "photo"}
    assert contents(tree) == kept | {".gitignore": "__pycache__\n"}
    assert (git(tree, "rev-parse", "HEAD"), git(tree, "branch", "--show-current")) == (origin.first, "main")
    assert (tree / "views.py").stat().st_mode & 0o777 == 0o600
    assert revert(changer(site), op).edited == ()
    assert (contents(tree), git(tree, "rev-parse", "HEAD")) == (before, bad)
    assert git(tree, "diff", "--cached") == ""


def test_only_the_uncommitted_lines_of_a_pulled_file_count_as_edits(origin, tree, watch):
    site = watch(tree)
    pull(origin, tree)
    assert snapshot_diff(site).differences == ()
    write(tree, {"views.py": BROKEN.replace('"About"', '"Mine"')})
    assert [each.now for each in snapshot_diff(site).differences] == [('    return "Mine"',)]


@pytest.mark.parametrize("mine", [{"views.py": BROKEN.replace("Welcome", "Hello")}, {"README": "untracked now"}])
def test_a_rollback_that_would_overwrite_somebodys_work_is_refused(origin, tree, watch, mine):
    site = watch(tree)
    pull(origin, tree, README=None)
    write(tree, mine)
    problem = draft_fix(site, [Draft(path="git:HEAD", new=origin.first)]).problem
    assert f"an uncommitted change to {next(iter(mine))}" in problem


def test_an_edit_during_the_trial_outlasts_its_undoing(origin, tree, watch):
    site = watch(tree)
    bad = pull(origin, tree, README="Changed\n")
    op = applied(site, rollback(site))
    write(tree, {"views.py": VIEWS + "# mine\n", "README": "Mine\n"})
    assert revert(changer(site), op).edited == ("git:HEAD",)
    assert [(tree / name).read_text() for name in ("views.py", "README")] == [BROKEN + "# mine\n", "Mine\n"]
    assert git(tree, "rev-parse", "HEAD") == bad


def test_a_rollback_that_was_cut_short_among_the_files_is_undone(origin, tree, watch, monkeypatch):
    site = watch(tree)
    pull(origin, tree, README="Changed\n", **{"new.py": "x = 1\n"})
    before, [planned] = contents(tree), plan(site, rollback(site), site.tracker.look()[0])
    driver = site.resources.driver_of(planned)
    with monkeypatch.context() as patched:
        patched.setattr(moving, "point_head", lambda *_: None)
        driver.put(planned)
    write(tree, {"views.py": VIEWS[:9], "README": None})
    assert driver.take_back(planned, interrupted=True) is False
    assert (contents(tree), git(tree, "status", "--porcelain")) == (before, "")


@pytest.mark.parametrize("switch", [("--detach", "origin/next"), ("next",)])
def test_a_switch_to_another_branch_or_a_tag_is_switched_back(origin, tree, watch, switch):
    site = watch(tree)
    git(origin.folder, "switch", "-c", "next")
    bad = origin.commit("Rename the title", {"views.py": BROKEN})
    git(tree, "fetch")
    git(tree, "switch", *switch)
    branch = git(tree, "branch", "--show-current")
    op = applied(site, rollback(site))
    assert git(tree, "status", "--porcelain", "--branch") == "## main...origin/main"
    revert(changer(site), op)
    assert (git(tree, "branch", "--show-current"), git(tree, "rev-parse", "HEAD")) == (branch, bad)


def test_commits_that_were_written_here_are_edits_and_their_rollback_asks(tree, watch):
    site = watch(tree)
    write(tree, {"views.py": BROKEN})
    git(tree, "commit", "-am", "Rename the title")
    assert diagnosed(site).layer == "code"
    assert len(snapshot_diff(site).differences) == 1
    assert "never pushed" in " ".join(preview(site, rollback(site)).gate.reasons)


def test_a_service_in_a_subfolder_answers_only_for_commits_that_touch_it(origin, tree, watch):
    origin.commit("Add the site", {"site/views.py": VIEWS})
    git(tree, "pull", "--ff-only")
    git(tree, "pack-refs", "--all")
    site = watch(tree / "site", policy={"code": "auto"})
    pull(origin, tree)
    assert "git" not in [each.kind for each in diagnosed(site).findings]
    pull(origin, tree, **{"site/views.py": BROKEN})
    assert snapshot_diff(site).differences == ()
    assert preview(site, rollback(site)).gate.level == "ask-first"  # it changes a file outside the root


def test_root_leaves_a_repository_with_its_owner(origin, watch):
    if os.geteuid():
        pytest.skip("only root can act as another user")
    with tempfile.TemporaryDirectory() as folder:
        tree = origin.clone(Path(folder))
        site = watch(tree)
        pull(origin, tree, README=None)
        subprocess.run(["chown", "-R", "65534:65534", tree], check=True)
        applied(site, rollback(site))
        assert (tree / "README").exists()
        assert {path.lstat().st_uid for path in tree.rglob("*")} == {65534}


def test_an_idle_patrol_starts_no_process_and_opens_no_file_of_the_service(tree, serve, open_site):
    write(tree, {"venv/lib/python3.11/site-packages/a-1.dist-info/RECORD": ""})
    write(tree, {"node_modules/.package-lock.json": '{"packages": {"node_modules/b": {"version": "1"}}}'})
    site = healthy(open_site(serve(tree).settings(tree)))
    seen, watching = [], []
    sys.addaudithook(lambda event, arguments: watching and seen.append((event, str(arguments[:1]))))
    until(
        lambda: (reads := site.resources.files.tree.reads, patrol(site), site.resources.files.tree.reads == reads)[2],
        "files to settle",
    )
    site.baselines.learned = (None, 0)  # as when a minute has passed
    watching.append(True)
    patrol(site)
    watching.clear()
    assert ("os.scandir" in dict(seen), "subprocess.Popen" in dict(seen)) == (True, False)
    assert [name for event, name in seen if event == "open" and (str(tree) in name or "/dpkg/" in name)] == []
