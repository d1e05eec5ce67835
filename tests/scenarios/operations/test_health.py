import contextlib
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from mayday.store import services
from tests.support.waiting import until


def problems(mayday):
    answer = httpx2.get(f"{mayday.url}/healthz", timeout=60, trust_env=False, verify=False)  # with no token
    found = answer.json()["problems"]
    assert answer.status_code == (503 if found else 200)
    return found


def scrape(mayday):
    families = text_string_to_metric_families(mayday.http.get("/metrics").raise_for_status().text)
    samples = (sample for family in families for sample in family.samples)
    return {" ".join([each.name.removeprefix("mayday_"), *each.labels.values()]): each.value for each in samples}


@contextlib.contextmanager
def frozen(process):
    process.suspend()
    try:
        yield
    finally:
        process.resume()


def falls_silent(monitor):
    """For ten of the watchdog's intervals."""
    before = monitor.pings
    time.sleep(1)
    return monitor.pings == before


def pings_again(monitor):
    before = monitor.pings
    until(lambda: monitor.pings > before + 1, "the watchdog")


@pytest.mark.slow
def test_health_fails_and_the_watchdog_stops_while_patrols_stall_though_every_process_lives(shop, mayday_up, monitor):
    check = {"name": "home", "url": shop.url, "timeout": "500ms"}
    mayday = mayday_up(shop.settings(check=[check]), more=monitor.table)
    until(lambda: not problems(mayday), "health")
    pings_again(monitor)
    with frozen(mayday.child("mcp")):
        until(lambda: problems(mayday) == ["patrols are late for 1 of 1 services"], "the patrols to be late")
        until(lambda: falls_silent(monitor), "the watchdog to stop", patience=10)
        seen = scrape(mayday)
        assert (seen["patrol_late shop"], "service_healthy shop" in seen) == (1, False)
        assert mayday.child("worker").is_running()
    until(lambda: not problems(mayday), "health")
    pings_again(monitor)


@pytest.mark.slow
def test_health_answers_while_temporal_or_the_store_hangs(shop, mayday_up, monitor, postgres):
    mayday = mayday_up(shop.settings(), more=monitor.table, MAYDAY_DATABASE_URL=postgres.database())
    hangs = (
        ("Temporal", "temporal_up", frozen(mayday.child("start-dev"))),
        ("the store", "store_up", postgres.frozen()),
    )
    for name, gauge, hang in hangs:
        with hang, ThreadPoolExecutor(50) as pool:
            for found in pool.map(problems, [mayday] * 50):
                assert f"{name} does not answer" in found
            assert scrape(mayday)[gauge] == 0
            until(lambda: falls_silent(monitor), "the watchdog to stop", patience=10)
        until(lambda: not problems(mayday), "health")
        pings_again(monitor)
    postgres.stop()
    assert "the store does not answer" in problems(mayday)
    postgres.start()
    mayday.await_patrol()
    shop.break_config()
    mayday.await_status("resolved")


def test_a_failing_service_is_in_the_metrics_and_leaves_mayday_healthy(shop, run_mayday, monitor, caplog):
    monitor.status = 500
    mayday = run_mayday(shop.settings(reload=None), more=monitor.table)
    assert mayday.http.get("/metrics", headers={"Authorization": ""}).status_code == 401
    seen = scrape(mayday)
    assert (seen["service_healthy shop"], seen["check_passing home shop"], seen["incidents resolved"]) == (1, 1, 0)
    shop.outage()
    mayday.await_status("inconclusive")
    seen = scrape(mayday)
    assert (seen["service_healthy shop"], seen["check_passing home shop"], seen["incidents inconclusive"]) == (0, 0, 1)
    assert seen["open_incident_age_seconds shop inconclusive"] > 0
    until(lambda: not problems(mayday), "health")
    pings_again(monitor)
    assert caplog.text.count("the watchdog's address answered 500") == 1
    assert "private-key" not in caplog.text


def test_a_lost_machine_fails_health_until_its_service_is_retired_but_not_this_host_s_watchdog(
    shop, run_mayday, monitor
):
    mayday = run_mayday(shop.settings(), more=monitor.table)
    services.register(mayday.store, "elsewhere", {"lost": {}})
    assert "patrols are late for 1 of 2 services" in problems(mayday)
    pings_again(monitor)
    assert mayday.http.post("/api/services/lost/retire", headers={"Authorization": ""}).status_code == 401
    answers = [mayday.post(f"/api/services/{name}/retire").status_code for name in ("shop", "nothing", "lost")]
    assert answers == [409, 404, 202]
    until(lambda: not problems(mayday), "health")
