import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import httpx2
import pytest
from sqlalchemy import text
from sqlmodel import select

from mayday.store import alerts
from mayday.store.tables import Alert, now
from tests.support.api import events
from tests.support.ports import free_port
from tests.support.waiting import until

ALERTMANAGER = shutil.which("prometheus-alertmanager") or shutil.which("alertmanager")


def alert(name="SlowOrders", status="firing", service="shop", **more):
    return {
        "status": status,
        "labels": {"alertname": name, "service": service},
        "annotations": {"summary": "orders are slow; password=s3cr3tCanary77"},
        "startsAt": "2026-01-01T00:00:00Z",
        "endsAt": "0001-01-01T00:00:00Z",
    } | more


def rows(mayday):
    with mayday.store.read() as session:
        return list(session.exec(select(Alert)))


def rarely_patrolled(shop, run_mayday):
    mayday = run_mayday(shop.settings(interval="1h", quiet=0), cold=True)
    until(lambda: mayday.services().get("shop", {}).get("last_healthy_snapshot"), "the first patrol")
    return mayday


def test_a_hundred_duplicates_of_an_unconfirmed_alert_make_one_report(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    before = shop.files(), shop.runs("reload")
    with ThreadPoolExecutor(8) as senders:
        answers = senders.map(lambda _: mayday.post("/api/alerts", version="4", alerts=[alert()]), range(100))
        assert {answer.status_code for answer in answers} == {202}
    incident = mayday.await_status("reported")
    mayday.post("/api/alerts", alerts=[alert()])
    mayday.await_patrol()
    assert len(mayday.incidents()) == len(rows(mayday)) == len(events(incident, "alert")) == 1
    assert (shop.files(), shop.runs("reload")) == before
    assert "s3cr3tCanary" not in f"{incident} {rows(mayday)}"

    mayday.post("/api/alerts", alerts=[alert(status="resolved"), alert(startsAt="2026-01-02T00:00:00Z")])
    mayday.await_status("reported", number=2)


@pytest.mark.slow
def test_a_grafana_alert_starts_a_patrol_at_once_and_joins_the_brief(shop, run_mayday):
    mayday = rarely_patrolled(shop, run_mayday)
    shop.break_config()
    group = {"version": "1", "orgId": 1, "status": "resolved", "alerts": [alert("Old", "resolved"), alert()]}
    answer = mayday.http.put("/api/alerts", json=group, auth=("grafana", mayday.token))
    assert (answer.status_code, answer.json()) == (202, {"accepted": 2, "ignored": []})
    notes = events(mayday.await_status("resolved"), "brief")[0]["data"]["notes"]
    assert [note.partition(";")[0] for note in notes] == ["Alert: SlowOrders: orders are slow"]


@pytest.mark.slow
def test_an_alert_during_the_soak_joins_that_incident(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"soak": "1h"}))
    shop.break_config()
    incident = mayday.await_status("verifying")
    mayday.post("/api/alerts", alerts=[alert()])
    assert [row.incident_id for row in rows(mayday)] == [incident["id"]]


def test_bad_requests_are_refused_with_their_cause_and_keep_nothing(shop, run_mayday):
    mayday = rarely_patrolled(shop, run_mayday)
    good = json.dumps({"alerts": [alert()]}).encode()
    for header in ("", "Bearer wrong", "Basic !!", "Basic dGVzdC10b2tlbjo=", f"Token {mayday.token}"):
        assert mayday.http.post("/api/alerts", content=good, headers={"Authorization": header}).status_code == 401
    for body, status, cause in [
        (b"", 422, "Invalid JSON"),
        (b"\xff\xfe", 422, "Invalid JSON"),
        (b"[" * 100_000, 422, "Invalid JSON"),
        (b"{}", 422, "alerts: Field required"),
        (good.replace(b"firing", b"maybe"), 422, "alerts.0.status"),
        (good.replace(b"shop", b"shoe"), 422, "no service is named 'shoe'"),
        (good.replace(b"service", b"job"), 422, "no label `service`"),
        (json.dumps({"alerts": [{}] * 1001}), 422, "at most 1000"),
        (good + b" " * (1 << 20), 413, "Too Large"),
        (iter([good, b" " * (1 << 20)]), 413, "Too Large"),
    ]:
        answer = mayday.http.post("/api/alerts", content=body)
        assert (answer.status_code, cause in answer.text) == (status, True), answer.text
    test_button = {"status": "firing", "labels": {"alertname": "TestAlert", "instance": "Grafana"}}
    assert mayday.http.post("/api/alerts", json={"alerts": [test_button]}).status_code == 202
    assert rows(mayday) == []
    mixed = mayday.post("/api/alerts", alerts=[alert(service="shoe"), alert(status="resolved")])
    assert mixed.json() == {"accepted": 1, "ignored": ["no service is named 'shoe'"]}


def test_an_alert_that_the_store_does_not_take_is_answered_503(shop, run_mayday):
    mayday = rarely_patrolled(shop, run_mayday)
    with mayday.store.write() as session:
        session.exec(text("create trigger no_room before insert on alert begin select raise(abort, 'full'); end"))
    assert mayday.post("/api/alerts", alerts=[alert()]).status_code == 503


def test_old_and_surplus_alerts_are_dropped(shop, run_mayday):
    mayday = rarely_patrolled(shop, run_mayday)
    with mayday.store.write() as session:
        session.add(Alert(key="old", service="shop", text="", firing=False, received_at=now() - timedelta(days=8)))
    for batch in range(3):
        mayday.post("/api/alerts", alerts=[alert(f"{batch}-{number}", "resolved") for number in range(700)])
        assert "old" not in {row.key for row in rows(mayday)}
    assert len(rows(mayday)) == alerts.MOST_KEPT


@pytest.mark.skipif(not ALERTMANAGER, reason="Alertmanager is not installed")
@pytest.mark.slow
def test_the_real_alertmanager_fires_and_resolves(shop, run_mayday, tmp_path):
    mayday = rarely_patrolled(shop, run_mayday)
    hook = {"url": f"{mayday.url}/api/alerts", "http_config": {"authorization": {"credentials": mayday.token}}}
    settings = {
        "route": {"receiver": "mayday", "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "mayday", "webhook_configs": [hook]}],
    }
    (tmp_path / "alertmanager.yml").write_text(json.dumps(settings))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=alertmanager.yml", "--storage.path=data", "--cluster.listen-address="]

    def raised(**more):
        sent = {"labels": {"alertname": "HomeDown", "service": "shop"}, "annotations": {"summary": "500s"}} | more
        try:
            return httpx2.post(f"http://{address}/api/v2/alerts", json=[sent], trust_env=False).is_success
        except httpx2.TransportError:
            return False

    with subprocess.Popen([ALERTMANAGER, *flags, f"--web.listen-address={address}"], cwd=tmp_path) as alertmanager:
        try:
            shop.break_config()
            began = now().isoformat()
            until(lambda: raised(startsAt=began), "Alertmanager")
            assert [event["text"] for event in events(mayday.await_status("resolved"), "alert")] == ["HomeDown: 500s"]
            assert raised(startsAt=began, endsAt=now().isoformat())
            until(lambda: [row.firing for row in rows(mayday)] == [False], "the alert to resolve")
        finally:
            alertmanager.kill()
