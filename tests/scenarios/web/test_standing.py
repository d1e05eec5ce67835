"""What the page says of a pause, a recovery, an undo and a link, in a real Chromium."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from mayday.store.incident import recovering, undoing
from mayday.store.tables import Service, now
from mayday.tools.api.messages import Undone
from tests.scenarios.web import scenes
from tests.scenarios.web.serving import health

pytestmark = pytest.mark.slow


def test_a_pause_is_said_everywhere_and_promises_nothing(room, visit, screen):
    visitor = visit(room, screen)
    page = visitor.page
    room.post("/api/services/shop/pause", by="on-call")
    room.patrol(health(False))
    visitor.sees("h1", "shop is failing while paused")
    visitor.sees("#held-back", "shop is failing while paused")
    expect(page).to_have_title("Failing: shop · War Room · Mayday")
    visitor.audit()

    incident = room.open()
    visitor.sees("#siren", "is paused")
    for path, card in {"/": ".open", "/incidents": ".rows li", f"/incidents/{incident}": "#lead header"}.items():
        visitor.go(path)
        expect(page.locator(f"{card} .pill")).to_have_text(["Paused"])
        expect(page.locator("[data-running]")).to_have_count(0)

    room.ask(incident)
    visitor.use(visitor.button("Approve"))
    visitor.sees("#toast", "applies the fix when shop is resumed")
    visitor.sees("#lead", "It applies the approved fix when you resume it.")
    visitor.audit()
    visitor.use(visitor.button("Resume"))
    expect(page.locator("#lead header .pill")).to_have_text(["Investigating"])
    expect(page.locator("[data-running]")).to_have_count(1)


def test_an_incident_whose_checks_pass_again_counts_down_and_needs_nobody(room, visit, screen):
    room.note(incident := room.open(), "inconclusive", "inconclusive: nothing healed it", status="inconclusive")
    visitor, overview = visit(room, screen), visit(room, screen)
    visitor.go(f"/incidents/{incident}")
    visitor.sees("h1", "shop is still failing")
    recovering.count_down(room.store, incident, "passing", 600)
    visitor.sees("h1", "shop passes its checks again")
    visitor.sees("#needs", "It closes by itself")
    overview.sees("h1", "1 incident is open")
    for each, card in ((visitor, "#lead"), (overview, ".open")):
        each.sees(card, re.compile(r"Checks pass again; closing in \d+ s"))
    countdown = visitor.page.locator("[data-countdown]")
    expect(countdown).not_to_have_text(countdown.inner_text())
    visitor.audit()


def test_an_undo_says_what_it_put_back_on_each_page_that_it_touches(room, visit, screen):
    older, newer, edited = (scenes.resolve(room, room.open()) for _ in range(3))
    visitor = visit(room, screen)
    visitor.go(f"/incidents/{newer}")
    undoing.record(room.store, older, "on-call", Undone(lines=["reverted it"], put_back=["a"], took_along=[newer]))
    visitor.sees("#the-fix", f"The undo of {older} removed this fix too")
    expect(visitor.button("Undo")).to_have_count(0)

    visitor.go(f"/incidents/{edited}")
    undoing.record(room.store, edited, "on-call", Undone(kept=["app.conf"]))
    visitor.sees("h1", "but the fix is gone")
    visitor.sees("#the-fix", "nothing was put back")
    visitor.go("/incidents")
    expect(visitor.page.locator(".rows .pill")).to_have_text(["Undone"] * 3)


def test_a_pause_is_no_detection_delay(room, visit):
    room.patrol(health(False))
    with room.store.write() as session:
        service = session.get_one(Service, "shop")
        service.failing_since = now() - timedelta(hours=1)
        service.last_healthy_at = service.failing_since - timedelta(seconds=2)
    room.open()
    visit(room).sees("#trends article:last-child .figure b", re.compile("^2 s$"))


def test_the_temporal_link_never_leads_another_machine_to_itself(serve_page, visit, screen, monkeypatch):
    room = serve_page('[web]\nurl = "http://mayday.test"\n')
    incident, visitor = room.open(), visit(room, screen, signed_in=False)
    page, link = visitor.page, visitor.page.get_by_role("link", name="Open in the Temporal UI")
    monkeypatch.setenv("TEMPORAL_UI_URL", "http://127.0.0.1:8233")
    for host, links in (("127.0.0.1", 1), ("mayday.test", 0)):
        page.goto(f"http://{host}:{room.port}/login?token={room.token}&next=/incidents/{incident}")
        expect(link).to_have_count(links)
    visitor.sees("#more", "set TEMPORAL_UI_URL to its public address")
    with (
        monkeypatch.context() as patch
    ):  # behind a proxy that rewrites `Host`, the server takes the page for a local one
        patch.setattr("web.views.incident._is_out_of_reach", lambda *_: False)
        assert "Open in the Temporal UI" in page.reload().text()
        expect(link).to_have_count(0)

    monkeypatch.setenv("TEMPORAL_UI_URL", "https://temporal.example.test")
    page.reload()
    assert link.get_attribute("href").startswith("https://temporal.example.test/namespaces/")
