"""Packages and migrations, as the diagnosis sees them."""

import json
import shutil
import subprocess

import psutil
import pytest

from mayday.tools.probes.deploys import installed
from tests.support.apps.deploys import BROKEN, VIEWS, diagnosed, git, healthy, write


def npm(version):
    return {"node_modules/@a/pad/package.json": json.dumps({"version": version}), "node_modules/b/package.json": "{}"}


def composer(version):
    return {"vendor/composer/installed.json": json.dumps({"packages": [{"name": "a/pad", "version": version}]})}


@pytest.mark.parametrize(
    ("record", "error", "command"),
    [
        (npm, "Error: Cannot find module '@a/pad/left'", "npm install --prefix ROOT @a/pad@1.0"),
        (
            composer,
            "PHP Fatal error: Uncaught TypeError in /srv/vendor/a/pad/Pad.php:3",
            "composer require --working-dir ROOT a/pad:1.0",
        ),
    ],
)
def test_an_upgrade_is_named_with_the_command_that_takes_it_back(shop, open_site, record, error, command):
    write(shop.root, record("1.0"))
    site = healthy(open_site(shop.settings()))
    write(shop.root, record("2.0"))
    shop.outage()
    assert not diagnosed(site).leading.rules_out_edits
    shop.log(error)
    found = diagnosed(site).leading
    assert (found.kind, found.rules_out_edits) == ("package", True)
    assert command.replace("ROOT", str(shop.root)) in found.next[0]


@pytest.mark.parametrize("text", ["", "[1", "null", '{"packages": 3}', '{"packages": {"a": null}}'])
def test_a_record_that_is_halfway_written_changes_no_version(shop, open_site, text):
    write(shop.root, npm("1.0") | composer("1.0"))
    site = healthy(open_site(shop.settings()))
    write(shop.root, dict.fromkeys(composer(""), text) | {"node_modules/@a/pad/package.json": text[:-1]})
    shop.outage()
    assert not {"package", "unprobed"} & {each.kind for each in diagnosed(site).findings}


def test_an_upgrade_that_waited_for_a_restart_is_still_named(tmp_path, serve, open_site):
    root = write(tmp_path / "app", {"views.py": f"from tidy import squeeze\n{VIEWS}"})
    write(tmp_path / "lib", {"tidy.py": "squeeze = str\n", "tidy-1.4.dist-info/RECORD": ""})
    app = serve(root)
    site = healthy(open_site(app.settings(root)))
    shutil.rmtree(app.packages)
    write(app.packages, {"tidy.py": "", "tidy-2.0.dist-info/RECORD": ""})
    site.baselines.learned = (None, 0)  # as when a minute has passed
    healthy(site)
    app.restart()
    found = diagnosed(site).leading
    assert found.details["packages"] == [{"name": "tidy", "from": "1.4", "to": "2.0"}]
    assert found.rules_out_edits


def test_an_upgrade_goes_before_an_unrelated_edit_if_the_failing_file_loads_it(tmp_path, serve, open_site):
    views = "import tidy\n" + VIEWS.replace("+ TITLE", "+ tidy.squeeze(TITLE)")
    root = write(tmp_path / "app", {"views.py": views, "other.py": "LIMIT = 1\n"})
    write(tmp_path / "lib", {"tidy.py": "squeeze = str\n", "tidy-1.4.dist-info/RECORD": ""})
    app = serve(root)
    site = healthy(open_site(app.settings(root)))
    shutil.rmtree(app.packages)
    write(app.packages, {"tidy.py": "squeeze = len\n", "tidy-2.0.dist-info/RECORD": ""})
    write(root, {"other.py": "LIMIT = 2\n"})
    app.restart()
    found = diagnosed(site).leading
    assert "raised in a file that loads it" in found.summary and not found.rules_out_edits
    assert f"pip install tidy==1.4 --upgrade --no-deps --target {app.packages}" in found.next[0]


def test_the_system_packages_of_a_process_have_the_versions_that_dpkg_gives():
    shutil.which("dpkg-query") or pytest.skip("this is not a Debian system")
    assert installed.system_packages([psutil.Process()])["libc6"] >= {"libc"}
    versions = installed.versions(str(installed.DPKG), "apt")
    for name in ("libc6", "bash"):
        assert versions[name] == subprocess.check_output(["dpkg-query", "-Wf", "${Version}", name], text=True)


@pytest.mark.parametrize(("rows", "told"), [("('0001_first')", "has not run"), ("('0002_pin')", "has run. Going back")])
def test_the_frameworks_table_says_whether_a_migration_has_run(origin, tree, serve, open_site, shop, rows, told):
    shop.sql("create table django_migrations (name)")
    shop.sql(f"insert into django_migrations values {rows}")
    app = serve(tree)
    site = healthy(open_site(app.settings(tree, database={"url": f"sqlite:///{shop.root}/shop.db"})))
    origin.commit("Pin notes", {"views.py": BROKEN, "notes/migrations/0002_pin.py": ""})
    git(tree, "pull", "--ff-only")
    app.restart()
    assert f"notes/migrations/0002_pin.py, which {told}" in diagnosed(site).next[0]
