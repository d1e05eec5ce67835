import os
import time

import httpx2
import pytest

from mayday.store import services
from tests.support.api import events
from tests.support.apps.shop import CONF
from tests.support.waiting import until


@pytest.mark.slow
def test_a_backup_that_stopped_is_run_again(shop, run_mayday):
    dump = shop.write("backups/shop.sql", "a whole dump")
    check = {"name": "backup", "file": "backups/*.sql", "max_age": "1h"}
    action = {"name": "backup", "description": "Run the backup when it is old.", "command": ["touch", str(dump)]}
    mayday = run_mayday(shop.settings(check=[check], action=[action], reload=None))
    os.utime(dump, (0, time.time() - 7200))
    incident = mayday.await_status("resolved")
    assert "the newest file of backups/*.sql" in incident["summary"]
    assert events(incident, "kept")[0]["data"]["fix"] == "run backup"


@pytest.mark.slow
def test_a_ping_that_stops_opens_an_incident_and_one_that_comes_ends_it(shop, run_mayday, terminal):
    check = {"name": "nightly/db", "ping": True, "max_age": "1h"}
    mayday = run_mayday(shop.settings(check=[check], reload=None))
    assert terminal("ping", "shop", "nightly/db").text == ""
    assert mayday.post("/api/services/shop/pings/nightly/db").status_code == 202
    assert mayday.post("/api/services/shop/pings/weekly").status_code == 404
    assert httpx2.post(f"{mayday.url}/api/services/shop/pings/nightly/db", trust_env=False).status_code == 401
    with mayday.store.write() as session:
        row = session.get(services.Service, "shop")
        row.pings = {"nightly/db": row.pings["nightly/db"] - 7200}
    assert "the last ping is" in mayday.await_status("inconclusive")["summary"]

    url = terminal("ping", "shop", "nightly/db", "--url").text.strip()
    assert url.startswith(f"{mayday.url}/ping/") and mayday.token not in url
    assert httpx2.post(f"{url}0", trust_env=False).status_code == 404
    assert httpx2.post(url, trust_env=False).status_code == 202
    mayday.await_status("recovered")


def test_a_job_that_swallows_its_exit_code_is_caught_by_its_log(shop, run_mayday):
    mayday = run_mayday(shop.settings(check=[{"name": "dump", "log": "dump: error", "max_age": "1h"}], reload=None))
    shop.log("dump: error: connection refused\nbackup finished, exit 0")
    assert "the log says: dump: error" in mayday.await_status("inconclusive")["summary"]


@pytest.mark.slow
def test_a_slow_page_is_healed_while_an_advisory_check_fails(shop, run_mayday, serve):
    site = serve({"/": lambda: time.sleep(2.1 if "workers = 0" in shop.read("run/loaded") else 0) or "page"})
    latency = {"name": "page", "url": site.url, "max_latency": "2s", "timeout": "20s"}
    advisory = {"name": "disk", "command": ["false"], "advisory": True}
    mayday = run_mayday(shop.settings(check=[latency, advisory], policy={"action": "never"}))
    until(lambda: mayday.services()["shop"]["checks"][1]["symptom"] == "exit")
    shop.edit("conf/app.conf", "workers = 2", "workers = 0")
    shop.reload()
    assert "over the limit of 2 s" in mayday.await_status("resolved")["summary"]
    assert shop.read("conf/app.conf") == CONF
