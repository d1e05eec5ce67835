import shutil
import subprocess

import pytest

from tests.support.apps.shop import CONF, Shop, write_toml
from tests.support.processes import Process, Up, mayday
from tests.support.waiting import until
from worker.launch.binary import temporal_binary

pytestmark = pytest.mark.slow


@pytest.fixture
def machine(tmp_path, closing):
    """A folder with a shop, its mayday.toml, and the arguments that name them."""

    def make(name, service):
        shop = closing(Shop(tmp_path / name / "shop", service))
        config = write_toml(tmp_path / name / "mayday.toml", [shop.settings()])
        return shop, ("--config", config, "--state", tmp_path / name / "state")

    return make


def test_one_page_shows_and_approves_the_work_of_two_workers(tmp_path, temporal, postgres, machine, closing):
    shared = {"MAYDAY_DATABASE_URL": postgres.database()}
    (east, on_east), (west, on_west), (absent, on_web) = (machine(name, name) for name in ("east", "west", "web"))
    shutil.rmtree(absent.root)  # the page's machine has no service's folder
    web = closing(Up(tmp_path / "web.log", "web", *on_web, **shared))
    assert until(lambda: web.get("/api/services"), web.output) == {"services": []}
    assert web.http.get("/healthz").status_code == 503
    closing(Process(tmp_path / "east.log", "worker", *on_east, **shared))
    west_worker = closing(Process(tmp_path / "west.log", "worker", *on_west, **shared))
    web.await_patrol("east", "west")
    until(lambda: web.get("/healthz"), "health")

    east.break_config()
    assert web.await_status("resolved")["service"] == "east"
    west.break_code()
    waiting = web.await_approval(number=2)
    west_worker.kill()
    assert web.decide(waiting).status_code == 202  # the other worker must not take the commit
    west_worker.start()
    assert web.await_status("resolved", number=2)["service"] == "west"
    assert (east.read("conf/app.conf"), west.error()) == (CONF, None)
    for name in ("east", "west"):
        assert [path.name for path in (tmp_path / name / "state/services").iterdir()] == [name]
    assert mayday("replay", waiting["id"], cwd=tmp_path, **shared).returncode == 0

    _, on_twin = machine("twin", "east")
    refused = mayday("worker", *on_twin, **shared)
    assert (refused.returncode, "already watches a service named 'east'" in refused.stderr) == (2, True)


def test_two_namespaces_with_a_service_of_one_name_see_nothing_of_each_other(tmp_path, temporal, machine, closing):
    tenants = {}
    for name in ("acme", "globex"):
        create = [temporal_binary(), "operator", "namespace", "create", "--namespace", name, "--address", temporal]
        subprocess.run([*create, "--disable-config-file"], check=True, capture_output=True)
        shop, arguments = machine(name, "shop")
        tenants[name] = shop, closing(Up(tmp_path / f"{name}.log", "up", *arguments, TEMPORAL_NAMESPACE=name))
    (acme_shop, acme), (globex_shop, globex) = tenants.values()
    acme.await_patrol()
    globex.await_patrol()
    acme_shop.break_code()
    waiting = acme.await_approval()
    assert "/namespaces/acme/" in waiting["temporal_url"]
    globex.await_patrol()
    assert globex.incidents() == []
    assert globex.decide(waiting).status_code == 404
    exits = [mayday("replay", waiting["id"], cwd=tmp_path, TEMPORAL_NAMESPACE=name).returncode for name in tenants]
    assert exits == [0, 2]
    globex_shop.break_config()
    globex.await_status("resolved")
    assert [each["status"] for each in acme.incidents()] == ["awaiting_approval"]


def test_a_namespace_that_does_not_exist_is_named(temporal, machine):
    done = mayday("worker", *machine("one", "shop")[1], TEMPORAL_NAMESPACE="nobody")
    assert (done.returncode, "Temporal has no namespace 'nobody'" in done.stderr) == (2, True), done.stderr
