"""The page on a phone, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.scenarios.web import scenes
from tests.scenarios.web.browsing import PHONE
from tests.support.api import events

pytestmark = pytest.mark.slow
CUT_OFF = (
    "all => all.filter(each => each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1)"
)


def test_the_error_the_reason_the_alarm_and_a_lost_connection_are_in_sight(room, visit):
    incident, visitor = scenes.full_disk(room), visit(room, PHONE)
    page = visitor.page
    page.get_by_role("link", name="All incidents").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 200
    expect(page.locator("#siren")).to_be_in_viewport(ratio=1)

    visitor.go(f"/incidents/{incident}")
    for control in (visitor.button("Reject"), page.get_by_label("Reason")):
        expect(control).to_be_in_viewport(ratio=1)
    for error in ("#approval samp", "#lead pre"):
        visitor.sees(error, scenes.NO_SPACE)
        assert page.locator(f"{error}, .facts .detail").evaluate_all(CUT_OFF) == []

    room.stop()
    visitor.sees("#approval .offline", "Disconnected")
    expect(page.locator("#approval .offline")).to_be_in_viewport(ratio=1)
    room.start()
    expect(page.locator("#approval .offline")).to_be_empty()


@pytest.mark.parametrize(("width", "font_size"), [(390, 32), (240, 16)], ids=["doubled text", "zoomed"])
def test_large_text_makes_no_page_scroll_sideways(room, visit, width, font_size):
    paths = [f"/incidents/{scenes.bad_deploy(room)}", "/", "/incidents", "/cases", "/parliament"]
    paths += [f"{paths[0]}?step=6", f"/incidents/{scenes.full_disk(room)}"]
    scenes.ruling(room, "payments-gateway-eu", "payments-gateway-us", restarts_per_hour=4)
    visitor = visit(room, PHONE | {"viewport": {"width": width, "height": 844}})
    page = visitor.page
    visitor.context.new_cdp_session(page).send("Page.setFontSizes", {"fontSizes": {"standard": font_size}})
    for path in paths:
        page.goto(path)
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        assert page.evaluate("getComputedStyle(document.body).fontSize") == f"{font_size * 15 // 16}px"
        visitor.fits()
    expect(visitor.button("Approve")).to_be_in_viewport()


def test_a_double_tap_is_one_press(shop, run_mayday, visit):
    mayday = run_mayday(shop.settings())
    visitor = visit(mayday, PHONE)
    page, posts = visitor.page, []
    page.on("request", lambda request: request.method == "POST" and posts.append(request.url.rpartition("/")[2]))
    shop.break_code()
    visitor.use(page.locator("#siren"))
    visitor.sees("#approval[open]", "Code changes are tried first, and need your approval to stay.")
    visitor.button("Approve").dblclick()
    visitor.sees("h1", "shop is healed")

    mayday.post("/api/services/shop/pause")
    visitor.use(visitor.button("Undo"))
    visitor.button("Undo the fix").evaluate("button => { button.click(); button.click() }")  # too slow to count as two
    visitor.sees("h1", "the fix undone")
    assert posts == ["approve", "undo"]
    assert len(events(mayday.incident(), "undo_requested")) == 1
    expect(page.locator(".answer.bad")).to_have_count(0)

    visitor.sees("#needs", "Yes: shop is failing")
    expect(page.locator("#lead .lead.good")).to_have_count(0)
    visitor.audit()
    for path, words in {"/incidents": "Fix, since undone", "/cases": "it no longer stands"}.items():
        visitor.go(path)
        visitor.sees("main", words)
