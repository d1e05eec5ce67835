"""Naming the bad commit, and pushing the smallest fix."""

import pytest

from mayday.delivery.steps import push_branch
from tests.support.apps.deploys import BROKEN, VIEWS, contents, git

SILENT = VIEWS.replace("Welcome to", "Goodbye from")  # it fails the check, and logs nothing


def deploy_around(live, views, subject="Restyle the pages"):
    """Deploys five commits. The third has the fault, beside a harmless edit."""
    for number in (1, 2):
        live.origin.commit(f"Add note {number}", {f"note{number}.py": "x = 1\n"})
    bad = live.origin.commit(subject, {"views.py": views.replace('"About"', '"About us"')})
    for number in (3, 4):
        live.origin.commit(f"Add note {number}", {f"note{number}.py": "x = 1\n"})
    live.pull()
    return bad


@pytest.mark.slow
def test_bisection_finds_a_fault_that_logs_nothing_and_reverts_only_its_edit(production):
    live = production(shadow=True)
    bad = deploy_around(live, SILENT)
    drift = live.heal()
    before, serving = contents(live.root), (live.app.run / "pid").read_text()
    drift = live.with_culprit(drift)
    assert (drift.culprit.commit, drift.culprit.basis) == (bad, "bisected") and "5 commits on a shadow" in drift.text
    assert push_branch(live.site, drift).branch.proof == "copy"
    assert live.pushed("views.py") == VIEWS.replace('"About"', '"About us"') and live.pushed("note4.py")
    assert (contents(live.root), (live.app.run / "pid").read_text()) == (before, serving)
    assert not (live.site.home / "delivery").exists() and not (live.site.home / "shadow").exists()


@pytest.mark.slow
def test_edits_that_belong_together_are_reverted_together(production):
    live = production(shadow=True)
    renamed = SILENT.replace('TITLE = "Notes"', 'TITLE = "Notes"\nFAREWELL = "Goodbye"').replace(
        '"Goodbye from "', "FAREWELL"
    )
    live.origin.commit("Rename", {"views.py": renamed, "README": "Hello\n"})
    live.pull()
    push_branch(live.site, live.with_culprit(live.heal()))
    assert (live.pushed("views.py"), live.pushed("README")) == (VIEWS, "Hello\n")


def test_without_a_copy_the_errors_name_the_commit_and_the_fix_is_called_untried(production):
    live = production()
    bad = deploy_around(live, BROKEN)
    drift = live.with_culprit(live.heal())
    assert (drift.culprit.commit, drift.culprit.basis) == (bad, "evidence") and "did not bisect" in drift.text
    assert push_branch(live.site, drift).branch.proof == "none"
    assert live.pushed("views.py") == VIEWS.replace('"About"', '"About us"')


def test_a_copy_that_cannot_show_the_fault_is_not_believed_and_the_whole_deploy_is_reverted(production):
    live = production(shadow=True)
    deploy_around(live, VIEWS.replace('"Welcome to "', '("Welcome" if "shadow" in __file__ else "")'))
    drift = live.with_culprit(live.heal())
    assert drift.culprit.basis == "unknown" and "the bad deploy passes on it" in drift.text
    assert push_branch(live.site, drift).branch.proof == "live"
    assert not git(live.origin.folder, "diff", live.good, "mayday/notes-1")


def test_a_second_push_leaves_the_branch_as_a_person_left_it_and_no_hook_runs(production, tmp_path, monkeypatch):
    live = production()
    deploy_around(live, BROKEN)
    (hooks := tmp_path / "hooks").mkdir()
    for name in ("pre-push", "post-checkout", "reference-transaction", "post-index-change"):
        (hooks / name).write_text(f"#!/bin/sh\ntouch {tmp_path}/hooked\n")
        (hooks / name).chmod(0o755)
    (tmp_path / ".gitconfig").write_text(f"[core]\nhooksPath = {hooks}\n")
    git(live.origin.folder, "config", "core.hooksPath", "/dev/null")  # the remote's hooks are its own affair
    monkeypatch.setenv("HOME", str(tmp_path))
    drift, main = live.with_culprit(live.heal()), git(live.origin.folder, "rev-parse", "main")
    push_branch(live.site, drift)
    git(live.origin.folder, "checkout", "-q", "mayday/notes-1")
    theirs = live.origin.commit("Add a test", {"test.py": ""})
    assert push_branch(live.site, drift).branch.name == "mayday/notes-1"
    assert git(live.origin.folder, "rev-parse", "mayday/notes-1", "main").split() == [theirs, main]
    assert not (tmp_path / "hooked").exists()


@pytest.mark.parametrize(
    ("since", "said"),
    [(VIEWS.replace("+ TITLE", "+ TITLE.upper()"), "changed the same lines"), (VIEWS, "has the fix already")],
)
def test_nothing_is_pushed_over_a_developers_own_fix(production, since, said):
    live = production()
    live.origin.commit("Break it", {"views.py": BROKEN})
    live.pull()
    drift = live.with_culprit(live.heal())
    live.origin.commit("Mend it", {"views.py": since})
    done = push_branch(live.site, drift)
    assert done.final and said in done.problem and live.branches() == ["main"]


def test_a_revert_that_brings_a_secret_back_is_not_pushed(production):
    live = production({"views.py": VIEWS.replace('"Notes"', '"Notes"\nPASSWORD = "s3cr3t-Canary-77"') + "PASSWORD\n"})
    live.origin.commit("Take the password out", {"views.py": VIEWS + "PASSWORD\n"})
    live.pull()
    done = push_branch(live.site, live.with_culprit(live.heal()))
    assert done.final and "holds a secret" in done.problem and live.branches() == ["main"]


def test_an_edit_is_pushed_without_productions_other_edits_and_commits(production):
    live = production()
    bad = deploy_around(live, BROKEN)
    (live.root / "private.py").write_text("x = 1\n")
    git(live.root, "add", "private.py")
    git(live.root, "commit", "-qm", "Only for this host")
    (live.root / "views.py").write_text((live.root / "views.py").read_text().replace('"Notes"', '"Local"'))
    drift = live.with_culprit(live.heal({"path": "views.py", "old": "+ SITE_TITLE", "new": "+ TITLE"}))
    assert (drift.culprit.commit, drift.culprit.basis) == (bad, "fix")
    assert push_branch(live.site, drift).branch.proof == "none"
    assert live.pushed("views.py") == VIEWS.replace('"About"', '"About us"')
    assert git(live.origin.folder, "diff", "--name-only", "main", "mayday/notes-1") == "views.py"


def test_a_remote_that_is_away_is_worth_trying_again(production, tmp_path):
    live = production(git={"remote": str(tmp_path / "absent.git")})
    live.origin.commit("Break it", {"views.py": BROKEN})
    live.pull()
    done = push_branch(live.site, live.with_culprit(live.heal()))
    assert not done.final and "does not appear to be a git repository" in done.problem
