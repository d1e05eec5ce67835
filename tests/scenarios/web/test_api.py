"""The JSON API."""

import re
import subprocess

import httpx2
import pytest

from mayday.store.holds import Hold
from tests.scenarios.web.serving import health
from tests.support import processes
from tests.support.api import events
from tests.support.apps.shop import SECRET
from web.routes import api


def test_every_route_answers_401_without_the_token_and_a_cookie_is_no_token(room, client):
    incident = room.open()
    for route in api.router.routes:
        path = re.sub(r"\{.*?\}", incident, route.path)
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": room.token}):
            answer = client.request(next(iter(route.methods)), path, headers=headers)
            assert (path, answer.status_code, answer.headers["WWW-Authenticate"]) == (path, 401, "Bearer")


def test_what_does_not_exist_is_404(room):
    incident = room.open()
    for path in ("incidents/absent", "incidents/a%00b", f"incidents/{incident}/patch", f"incidents/{incident}/calls/x"):
        assert room.http.get(f"/api/{path}").status_code == 404
    for path in ("services/absent/pause", "services/a%00/resume", "incidents/absent/dismiss", "incidents/absent/undo"):
        answer = room.post(f"/api/{path}")
        assert (answer.status_code, answer.json()["detail"][:16]) == (404, "there is no such")


def test_an_approval_is_decided_once_even_while_temporal_is_down(room):
    incident = room.open()
    room.ask(incident)
    path = f"/api/incidents/{incident}"
    assert "never had it" in room.post(f"{path}/approve", approval="other").json()["detail"]
    assert room.post(f"{path}/approve", approval="first", by="on-call").status_code == 202
    second = room.post(f"{path}/reject", approval="first")
    assert second.status_code == 409
    assert "on-call already approved it" in second.json()["detail"]
    assert [event["actor"] for event in events(room.get(path), "approved")] == ["on-call"]
    assert not events(room.get(path), "rejected")


def test_only_an_incident_that_waits_for_an_answer_takes_one(room):
    incident = room.open()
    path = f"/api/incidents/{incident}"
    assert [room.post(f"{path}/{verb}").status_code for verb in ("dismiss", "reinvestigate", "undo")] == [409] * 3
    room.note(incident, "inconclusive", status="inconclusive")
    assert [room.post(f"{path}/{verb}").status_code for verb in ("reinvestigate", "dismiss")] == [202, 409]


def test_a_failing_service_says_why_it_has_no_incident_and_one_is_asked_for_and_taken_over(room):
    assert room.post("/api/services/shop/investigate").status_code == 409
    room.post("/api/services/shop/pause")
    room.patrol(health(False))
    assert room.services()["shop"]["unattended"]["reason"] == "paused"
    first, again = (room.post("/api/services/shop/investigate").json()["incident"] for _ in range(2))
    assert first == again and room.services()["shop"]["unattended"] is None

    room.ask(first)
    assert room.post(f"/api/incidents/{first}/take", by="on-call").status_code == 202
    assert (room.incident()["taken_by"], room.incident()["approval"]) == ("on-call", None)
    room.note(first, "recovered", status="recovered")
    assert room.post(f"/api/incidents/{first}/take").status_code == 409


def test_pages_of_incidents_hold_each_once_newest_first(room):
    made = []
    for _ in range(7):
        made.append(room.open())
        room.note(made[-1], "recovered", status="recovered")
    pages = [room.get("/api/incidents?limit=3")]
    while pages[-1]["next"]:
        pages.append(room.get(f"/api/incidents?limit=3&before={pages[-1]['next']}"))
    assert [len(page["incidents"]) for page in pages] == [3, 3, 1]
    assert [incident["id"] for page in pages for incident in page["incidents"]] == made[::-1]
    assert room.get("/api/incidents?service=other")["incidents"] == []


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (b"{}", "approval"),
        (b"{", "JSON"),
        (b'{"approval": "first", "by": "a\\nb"}', "by"),
        (b'{"approval": "first", "reason": "\\ud800"}', "reason"),
        (b'{"approval": "first", "reason": "%s"}' % (b"x" * 2001), "reason"),
    ],
    ids=["empty", "cut", "newline", "surrogate", "long"],
)
def test_a_bad_body_is_refused_by_name_and_decides_nothing(room, body, named):
    room.ask(incident := room.open())
    headers = {"Content-Type": "application/json"}
    answer = room.http.post(f"/api/incidents/{incident}/approve", content=body, headers=headers)
    assert answer.status_code == 422
    assert named in answer.json()["detail"]
    assert room.incident()["status"] == "awaiting_approval"


def test_the_page_writes_its_address_for_the_terminal_commands(room):
    assert room.services()
    assert httpx2.get((room.state.folder / "url").read_text() + "/login", trust_env=False).status_code == 200


def test_a_fix_that_changed_nothing_is_not_said_to_be_undone(shop, run_mayday):
    mayday = run_mayday(shop.settings(action=[{"name": "unjam", "command": ["./ctl", "unjam"]}]))
    shop.jam()
    path = f"/api/incidents/{mayday.await_status('resolved')['id']}"
    answer = mayday.post(f"{path}/undo")
    assert answer.status_code == 409 and "cannot be undone" in answer.json()["detail"]


def test_a_kept_fix_is_a_patch_that_git_applies_and_can_be_undone_once(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.break_config()
    broken = shop.read("conf/app.conf")
    incident = mayday.await_status("resolved")
    path, healed = f"/api/incidents/{incident['id']}", shop.read("conf/app.conf")
    cited = events(incident, "hypothesis")[0]["data"]["evidence"][0]
    assert mayday.get(f"{path}/calls/{cited}")["outcome"] == "done"
    patch = mayday.http.get(f"{path}/patch").content
    assert SECRET.encode() not in patch

    mayday.post("/api/services/shop/pause")
    assert mayday.post(f"{path}/undo", by="on-call").json() == {"undone": ["reverted restore conf/app.conf:3"]}
    assert shop.read("conf/app.conf") == broken
    assert events(mayday.get(path), "undo_requested")[0]["actor"] == "on-call"
    assert mayday.post(f"{path}/undo").status_code == 409

    subprocess.run(["git", "apply"], input=patch, cwd=shop.root, check=True)
    assert shop.read("conf/app.conf") == healed


def test_a_resume_does_not_end_a_deploys_hold(room):
    hold = Hold(room.store, "shop", "deploy", 600)
    hold.renew()
    assert room.post("/api/services/shop/resume").json() == {"paused": True}
    assert room.services()["shop"]["paused"]
    hold.release()
    assert not room.services()["shop"]["paused"]


def test_a_service_with_a_name_in_any_script_has_its_downloads(shop, run_mayday):
    mayday = run_mayday(shop.settings(name="магазин"))
    shop.break_config()
    path = f"/api/incidents/{mayday.await_status('resolved')['id']}"
    for download in ("patch", "history"):
        assert "%D0%BC%D0%B0%D0%B3" in mayday.http.get(f"{path}/{download}").headers["Content-Disposition"]


@pytest.mark.slow
def test_an_undo_from_the_terminal_is_on_the_record(shop, run_mayday, tmp_path):
    mayday = run_mayday(shop.settings())
    shop.break_config()
    incident = mayday.await_status("resolved")
    mayday.post("/api/services/shop/pause")
    done = processes.mayday("undo", incident["id"], "--config", tmp_path / "mayday.toml", "--state", tmp_path / "state")
    assert done.returncode == 0, done.stderr
    [undone] = events(mayday.incident(), "undone")
    assert (undone["data"]["stuck"], undone["data"]["put_back"]) == (None, ["conf/app.conf"])
