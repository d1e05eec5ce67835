"""Whole incidents, with real git, a real process and the real workflows."""

import contextlib
import shutil
import sqlite3
import sys

import pytest

from tests.support.api import verdicts
from tests.support.apps.deploys import BROKEN, VIEWS, contents, deploying, git, point, write

pytestmark = pytest.mark.slow


def test_a_bad_release_is_rolled_back_and_no_release_is_touched(releases, serve, run_mayday):
    app = serve(releases / "current")
    mayday = run_mayday(app.settings(releases))
    with deploying(mayday, app):
        write(releases / "releases/2", {"views.py": BROKEN, "extra.py": "", "logo.svg": "<svg/>"})
        point(releases / "current", "releases/2")
        deployed = contents(releases / "releases")
    incident = mayday.await_status("resolved")
    assert (releases / "current").readlink().name == "1"
    assert contents(releases / "releases") == deployed
    assert incident["diagnosis"]["layer"] == "deploy"
    assert "from releases/1 to releases/2" in incident["diagnosis"]["summary"]
    assert app.get() == "Welcome to Notes"


def test_an_edit_beside_a_half_built_release_is_left_alone_until_the_rollback_has_failed(releases, serve, run_mayday):
    views = VIEWS.replace("+ TITLE", '+ open("logo.svg").read() + open("../../shared/mode").read().split("=")[1]')
    write(releases, {"releases/1/views.py": views, "shared/mode": "a=1\n"})
    app = serve(releases / "current")
    mayday = run_mayday(app.settings(releases, policy={"rollback": "auto"}, config=["shared/mode"]))
    with deploying(mayday, app):
        write(releases, {"releases/2/views.py": views, "shared/mode": "a\n"})
        point(releases / "current", "releases/2")
    incident = mayday.await_incident(lambda found: len(verdicts(found)) > 1)
    tried = [event["text"] for event in incident["events"] if event["kind"] == "applied"]
    assert "roll the release link current back to releases/1" in tried[0] and "shared/mode" in tried[1]


def test_a_wrong_value_behind_a_link_out_of_the_release_is_put_back_once_a_person_agrees(releases, serve, run_mayday):
    views = 'ENV = dict(line.split("=") for line in open(".env").read().split())\n'
    views += 'home = lambda: "Welcome" * int(ENV["N"])\n'
    write(releases, {"releases/1/views.py": views, "shared/.env": "N=1\nCOLOUR=red\n"})
    (releases / "releases/1/.env").symlink_to("../../shared/.env")
    app = serve(releases / "current")
    mayday = run_mayday(app.settings(releases / "current", config=[".env"]))
    with deploying(mayday, app):
        write(releases, {"shared/.env": "N=several\nCOLOUR=blue\n"})
    waiting = mayday.await_approval()
    assert f"{releases}/shared/.env" in waiting["approval"]["diff"]
    mayday.decide(waiting)
    mayday.await_status("resolved")
    assert (releases / "shared/.env").read_text() == "N=1\nCOLOUR=blue\n"
    assert (releases / "current/.env").is_symlink()


def test_a_bad_pull_is_rolled_back_and_the_real_fix_pulls_cleanly(origin, tree, serve, run_mayday):
    app = serve(tree)
    mayday = run_mayday(app.settings(tree))
    origin.commit("Add a helper", {"helper.py": "x = 1\n"})
    bad = origin.commit("Rename the title", {"views.py": BROKEN})
    origin.commit("Reword the about page", {"views.py": BROKEN.replace('"About"', '"About us"')})
    with deploying(mayday, app):
        git(tree, "pull", "--ff-only")
    incident = mayday.await_status("resolved")
    assert (git(tree, "rev-parse", "HEAD"), git(tree, "status", "--porcelain")) == (origin.first, "")
    assert f"by 3 commits, {origin.first[:7]} to" in incident["diagnosis"]["summary"]
    assert f"the bad commit is {bad[:7]}" in incident["diagnosis"]["summary"]
    origin.commit("Mend the title", {"views.py": VIEWS.replace('"About"', '"About us"')})
    git(tree, "pull", "--ff-only")
    assert (app.restart().get(), app.get("about")) == ("Welcome to Notes", "About us")


def test_an_uncommitted_edit_after_a_good_pull_is_healed_as_an_edit(origin, tree, serve, run_mayday):
    app = serve(tree)
    mayday = run_mayday(app.settings(tree))
    good = VIEWS.replace('"About"', '"About us"')
    pulled = origin.commit("Reword the about page", {"views.py": good})
    git(tree, "pull", "--ff-only")
    mayday.await_patrol()
    with deploying(mayday, app):
        write(tree, {"views.py": good.replace("+ TITLE", "+ SITE_TITLE")})
    mayday.await_status("resolved")
    assert (git(tree, "rev-parse", "HEAD"), git(tree, "status", "--porcelain")) == (pulled, "")


NOTES = """\
import sqlite3

import models


def home():
    return "Welcome " + str(sqlite3.connect("../notes.db").execute(f"select {models.columns()} from note").fetchall())


def new():
    return repr(models.Note.title)
"""
MODELS = """\
class Note:
    title = "text"


def columns():
    return ", ".join(name for name in vars(Note) if name.isalpha())
"""


@pytest.fixture
def unmigrated(tmp_path, serve, run_mayday):
    def start(**keys):
        root = write(tmp_path / "app", {"views.py": NOTES, "models.py": MODELS, "other.py": "LIMIT = 1\n"})
        with contextlib.closing(sqlite3.connect(tmp_path / "notes.db")) as database:
            database.execute("create table note (title)")
        app = serve(root)
        mayday = run_mayday(app.settings(root, **keys))
        upgrade = {
            "models.py": MODELS.replace('"text"\n', '"text"\n    pinned = "integer"\n'),
            "views.py": NOTES.replace("models.Note.title", "(models.Note.title, models.Note.pinned)"),
            "migrations/0002_pin.py": 'operations = [AddField("note", "pinned")]\n',
            "other.py": "LIMIT = 2\n",
        }
        with deploying(mayday, app):
            write(root, upgrade)
        return mayday, app, root

    return start


def test_an_upgrade_whose_migration_never_ran_goes_back_whole(unmigrated):
    mayday, app, root = unmigrated()
    waiting = mayday.await_approval()
    assert "has not been applied: migrations/0002_pin.py" in waiting["diagnosis"]["summary"]
    assert "python manage.py migrate" in waiting["diagnosis"]["next"][0]
    assert verdicts(waiting) == []
    mayday.decide(waiting)
    mayday.await_status("resolved")
    assert contents(root) == {"views.py": NOTES, "models.py": MODELS, "other.py": "LIMIT = 2\n"}
    assert app.get("new") == "'text'"  # no check asks for this page


def test_a_declared_action_runs_the_pending_migration(unmigrated):
    script = "import sqlite3; sqlite3.connect('../notes.db').execute('alter table note add pinned')"
    action = {"name": "migrate", "command": [sys.executable, "-c", script]}
    mayday, app, _ = unmigrated(action=[action], policy={"action": "auto"})
    mayday.await_status("resolved")
    assert app.get("new") == "('text', 'integer')"


def test_a_cut_takes_along_the_edits_that_use_a_name_which_it_removes(tmp_path, serve, run_mayday):
    root = write(tmp_path / "app", {"views.py": VIEWS, "other.py": "LIMIT = 1\n"})
    app = serve(root)
    mayday = run_mayday(app.settings(root))
    edited = VIEWS.replace('"Notes"\n', '"Notes"\nMOTTO = open("absent").read()\n').replace('"About"', "MOTTO")
    with deploying(mayday, app):
        write(root, {"views.py": edited, "other.py": "LIMIT = 2\n"})
    mayday.await_status("resolved")
    assert contents(root) == {"views.py": VIEWS, "other.py": "LIMIT = 2\n"}


def test_an_upgraded_package_is_named_and_nothing_is_edited(tmp_path, serve, run_mayday):
    root = write(tmp_path / "app", {"views.py": f'"""Old words."""\nfrom tidy import squeeze\n{VIEWS}'})
    write(tmp_path / "lib", {"tidy.py": "squeeze = str\n", "tidy_text-1.4.dist-info/RECORD": "tidy.py,,\n"})
    app = serve(root)
    mayday = run_mayday(app.settings(root))
    with deploying(mayday, app):
        shutil.rmtree(app.packages)
        write(app.packages, {"tidy.py": "compact = str\n", "tidy_text-2.0.dist-info/RECORD": "tidy.py,,\n"})
        edited = contents(write(root, {"views.py": (root / "views.py").read_text().replace("Old", "New")}))
    incident = mayday.await_status("inconclusive")
    assert "tidy-text was upgraded from 1.4 to 2.0, and the error names it" in incident["diagnosis"]["summary"]
    assert "pip install tidy-text==1.4" in incident["diagnosis"]["next"][0]
    assert (verdicts(incident), contents(root)) == ([], edited)
