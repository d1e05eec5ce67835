"""Signing in and out, in a real Chromium."""

import httpx2
from playwright.sync_api import expect

from tests.scenarios.web.browsing import PHONE


def test_sign_in_keeps_a_deep_links_query(room, visit):
    room.note(incident := room.open(), "noted")
    visitor = visit(room, PHONE, signed_in=False)
    visitor.page.goto(link := f"/incidents/{incident}?step=1&from=a%20%22notice%22")
    for token in ("wrong", room.token):
        visitor.page.fill("#token", token)
        visitor.use(visitor.button("Sign in"))
    visitor.sees("#stepper", "Step 1 of 2")
    assert visitor.page.url == room.url + link


def test_signing_out_ends_the_session_and_its_streams_and_no_other(room, visit):
    visitor, colleague = visit(room), visit(room)
    other_tab = visitor.context.new_page()
    other_tab.goto("/")
    expect(other_tab.locator("#link")).to_have_text("Live")
    copied = {cookie["name"]: cookie["value"] for cookie in visitor.context.cookies()}

    def status_of_the_copy():
        with httpx2.Client(cookies=copied, trust_env=False, timeout=60, verify=False) as stranger:
            return stranger.get(room.url).status_code

    assert status_of_the_copy() == 200
    visitor.use(visitor.button("Sign out"))
    expect(other_tab.locator("#link")).to_have_text("Signed out")
    room.open()
    colleague.sees("#siren", "shop")
    expect(other_tab.locator("#siren")).to_have_count(0)

    room.stop()
    room.start()
    assert status_of_the_copy() == 401
    visitor.go(f"/login?token={room.token}")
