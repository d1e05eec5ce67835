"""What the page's own scripts do, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from mayday.store.incident import approvals
from tests.scenarios.web.browsing import PHONE
from tests.support.waiting import until


@pytest.mark.slow
def test_an_approval_opens_by_itself_and_approve_heals_the_service(shop, run_mayday, visit):
    mayday = run_mayday(shop.settings())
    visitor = visit(mayday)
    shop.break_code()
    visitor.use(visitor.page.locator("#siren"))
    visitor.sees("#approval[open] .added", "render ok")
    visitor.use(visitor.button("Approve"))
    visitor.sees("h1", "shop is healed")
    assert shop.error() is None
    assert visitor.complaints == []


@pytest.mark.slow
def test_the_page_says_that_it_is_disconnected_and_resumes_with_no_gap_or_repeat(room, visit):
    incident, visitor = room.open(), visit(room, PHONE)
    visitor.go(f"/incidents/{incident}")
    room.note(incident, "noted", "before the restart")
    visitor.sees("#record", "before the restart")

    room.stop()
    visitor.sees("#offline", "Disconnected from Mayday")
    visitor.forgive("ERR_")
    room.note(incident, "noted", "while it was down")
    room.start()
    visitor.await_live()
    expect(visitor.page.locator("#offline")).to_be_empty()
    room.note(incident, "noted", "after the restart")
    visitor.sees("#record", "after the restart")
    visitor.has_the_record_of(room.incident)


@pytest.mark.slow
def test_an_approval_that_another_decided_takes_no_press_and_says_who_was_first(room, visit, screen):
    room.ask(incident := room.open())
    visitor, cut_off = visit(room, screen), visit(room, screen)
    visitor.go(f"/incidents/{incident}")
    cut_off.page.route("**/live/**", lambda route: route.abort())
    cut_off.page.goto(f"/incidents/{incident}")
    approvals.decide(room.store, incident, "first", False, "the day shift")
    room.ask(incident, "second", fix="another fix")
    visitor.sees("#stale", "the day shift rejected the fix.")
    for name in ("Approve", "Reject"):
        expect(visitor.button(name)).to_be_disabled()
    cut_off.use(cut_off.button("Approve"))
    cut_off.sees("#approval .reply", "the day shift already rejected it")
    assert room.incident()["approval"]["id"] == "second"

    visitor.audit()
    visitor.page.keyboard.press("Escape")
    visitor.sees("#approval[open] h2", "Another fix")
    expect(visitor.button("Approve")).to_be_enabled()


@pytest.mark.slow
def test_a_stranger_signs_in_pauses_a_service_and_signs_out_by_keyboard(room, visit):
    visitor = visit(room, keyboard=True, signed_in=False)
    page = visitor.page
    page.goto("/parliament")
    visitor.forgive("401")
    visitor.audit()
    visitor.write("#token", room.token)
    page.keyboard.press("Enter")
    visitor.sees("h1", "Parliament")
    visitor.audit()

    visitor.use(page.get_by_role("link", name="Overview"))
    visitor.await_live()
    switch = page.get_by_role("switch", name="Pause shop")
    visitor.use(switch)
    expect(switch).to_be_checked()
    assert room.services()["shop"]["paused"]
    page.keyboard.press("Space")  # a live update leaves the focus where it was
    expect(switch).not_to_be_checked()

    visitor.use(visitor.button("Sign out"))
    visitor.sees("h1", "Sign in")
    assert page.goto("/").status == 401


def test_the_siren_sounds_only_on_request(room, visit):
    visitor = visit(room)
    page = visitor.page
    page.evaluate("window.wails = 0; OscillatorNode.prototype.start = function () { wails++ }; 0")
    page.evaluate("OscillatorNode.prototype.stop = () => {}; 0")
    page.locator("h1").click()  # a browser plays nothing before the first touch
    incident = room.open()
    expect(page).to_have_title("(1) Incident: shop · War Room · Mayday")
    assert page.evaluate("wails") == 0

    visitor.use(visitor.button("Siren sound"))
    room.ask(incident)
    expect(page).to_have_title("(1) Needs you: shop · War Room · Mayday")
    assert page.evaluate("wails") == 2  # a sample, and the alarm


def test_a_hung_service_holds_up_no_page_and_its_frame_says_so(room, shop, visit):
    incident, visitor = room.open(), visit(room)
    held = []
    visitor.page.route(shop.url, lambda route: held.append(route))
    visitor.go(f"/incidents/{incident}")
    waiting = visitor.page.get_by_text("Waiting for shop to answer")
    expect(waiting).to_be_visible()
    room.note(incident, "noted", "while it hangs")
    visitor.sees("#record", "while it hangs")

    until(lambda: visitor.page.title() and held, "the frame's request")  # Playwright hears of it only when it is asked
    held[-1].continue_()
    expect(visitor.page.frame_locator("#frame").locator("body")).to_have_text("Welcome")
    expect(waiting).to_be_hidden()
    expect(visitor.page.locator("iframe")).to_have_count(1)


def test_the_page_goes_live_though_a_script_comes_late(room, visit):
    visitor = visit(room)

    def late(route):
        visitor.page.wait_for_timeout(500)  # the slow line itself, and no wait for anything
        route.continue_()

    visitor.page.route("**/hx-sse.min.js", late)
    visitor.page.goto("/")
    expect(visitor.page.locator("#link")).to_have_text("Live")
