"""Upgrades by copied files whose migration nobody ran."""

import contextlib
import sqlite3

import pytest

from mayday.tools.changes.applying import apply
from mayday.tools.planning.preview import preview
from tests.support.apps.deploys import contents, deploying, diagnosed, healthy, write
from tests.support.tools import changer, order

VIEWS = """\
import sqlite3


def ask(statement):
    with sqlite3.connect("../notes.db") as database:
        return str(database.execute(statement).fetchall())


def home():
    return "Welcome " + ask("select title from note")


def new():
    return ask("insert into note (title) values ('Milk')")


def remind():
    return ask("update note set title = 'Soon'")


def about():
    return "About"
"""
HARMLESS = VIEWS.replace('"About"', '"About us"')
PINNED = HARMLESS.replace("from note", "from note order by pinned").replace(
    "(title) values ('Milk')", "(title, pinned) values ('Milk', 0)"
)
UPGRADED = PINNED.replace("'Soon'", "'Soon', due_date = 1")
SQL = "alter table note add pinned;\nALTER TABLE note ADD COLUMN due_date;\n"
DJANGO = {
    "manage.py": "import os\nfrom django.core.management import execute_from_command_line\n"
    'os.environ["DJANGO_SETTINGS_MODULE"] = "live_settings"\nexecute_from_command_line()\n',
    "notes/__init__.py": "",
    "notes/migrations/__init__.py": "",
}
SETTINGS = """\
INSTALLED_APPS = ["notes"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "../notes.db"}}
"""
MIGRATION = (
    f"from django.db import migrations as m\n\n\nclass Migration(m.Migration):\n    operations = [m.RunSQL({SQL!r})]\n"
)
ALEMBIC = {
    "alembic.ini": "[alembic]\nscript_location = alembic\n",
    "alembic/env.py": "from alembic import context\nfrom sqlalchemy import create_engine\n"
    'with create_engine("sqlite:///../notes.db").begin() as connection:\n'
    "    context.configure(connection)\n    context.run_migrations()\n",
}
REVISION = (
    "from alembic import op\nrevision, down_revision = 'a1', None\n\n\n"
    "def upgrade():\n    op.execute('alter table note add pinned')\n"
)


@pytest.fixture
def root(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "notes.db")) as database:
        database.execute("create table note (title)")
    return write(tmp_path / "app", {"views.py": VIEWS})


@pytest.mark.slow
def test_every_query_that_needs_the_migration_goes_back_although_no_check_asks_for_it(root, serve, run_mayday):
    app = serve(root)
    mayday = run_mayday(app.settings(root))
    with deploying(mayday, app):
        write(root, {"views.py": UPGRADED, "sql/002_pin.sql": SQL})
    incident = mayday.await_status("resolved")
    assert "A migration has not been applied: sql/002_pin.sql" in incident["diagnosis"]["summary"]
    assert contents(root) == {"views.py": HARMLESS, "sql/002_pin.sql": SQL}
    assert (app.get("new"), app.get("remind")) == ("[]", "[]")


@pytest.mark.slow
def test_djangos_command_is_asked_for_even_under_auto_and_runs_with_the_services_environment(root, serve, run_mayday):
    app = serve(write(root, DJANGO))
    write(app.packages, {"live_settings.py": SETTINGS})  # only the service's PYTHONPATH leads here
    mayday = run_mayday(app.settings(root, policy={"code": "never", "host": "auto"}))
    with deploying(mayday, app):
        upgraded = contents(write(root, {"views.py": UPGRADED, "notes/migrations/0001_pin.py": MIGRATION}))
    waiting = mayday.await_approval()
    shown = waiting["approval"]["diff"]
    assert all(each in shown for each in ("manage.py migrate --noinput", "add pinned", "cannot be undone"))
    assert app.get() is None
    mayday.decide(waiting)
    mayday.await_status("resolved")
    assert (contents(root), app.get("new"), app.get("remind")) == (upgraded, "[]", "[]")


def test_alembics_command_runs_only_the_migration_that_was_shown_and_a_failure_is_quoted(root, serve, open_site):
    app = serve(write(root, ALEMBIC))
    site = healthy(open_site(app.settings(root)))
    write(root, {"views.py": PINNED, "alembic/versions/a1_pin.py": REVISION})
    app.restart()
    shown = diagnosed(site).leading.fix
    write(root, {"alembic/versions/a1_pin.py": REVISION.replace("table note", "table nota")})
    assert "a1_pin.py has changed" in preview(site, shown).problem
    given = order(diagnosed(site).leading.fix, approved=True, commit=True)
    assert "no such table: nota" in apply(changer(site), given).reason


@pytest.mark.parametrize(
    ("views", "kind", "edits"),
    [(PINNED, "pending_migration", 2), (HARMLESS.replace("select title", "select titel"), "named_edit", 0)],
)
def test_without_a_migration_several_uses_of_a_new_column_are_an_upgrade_and_one_is_a_slip(
    root, serve, open_site, views, kind, edits
):
    app = serve(root)
    site = healthy(open_site(app.settings(root)))
    write(root, {"views.py": views})
    app.restart()
    found = diagnosed(site).leading
    assert (found.kind, len(found.details.get("upgrade", ()))) == (kind, edits)


def test_an_old_migration_is_not_blamed_when_an_edit_chooses_an_empty_database(root, serve, open_site):
    app = serve(write(root, {"migrations/001_start.sql": "create table note (title);\n"}))
    site = healthy(open_site(app.settings(root)))
    write(root, {"views.py": VIEWS.replace("notes.db", "nodes.db")})
    app.restart()
    found = diagnosed(site)
    assert not found.leading.rules_out_edits and not any(each.fix for each in found.findings)


def test_a_service_that_calls_its_schema_outdated_has_all_its_new_code_taken_for_the_upgrade(root, serve, open_site):
    guard = 'WANTED = 1\nif WANTED > 1:\n    raise SystemExit("Error: the database schema is out of date")\n'
    app = serve(write(root, {"views.py": guard + VIEWS}))
    site = healthy(open_site(app.settings(root)))
    write(root, {"views.py": guard.replace("= 1", "= 2") + VIEWS.replace("'Soon'", "'Soon', due_date = 1")})
    app.restart()
    found = diagnosed(site).leading
    assert (found.kind, len(found.details["upgrade"])) == ("pending_migration", 2)
