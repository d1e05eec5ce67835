"""Taking an incident over, and asking for one, in a real Chromium on a running Mayday."""

import re

import pytest
from playwright.sync_api import expect

from tests.scenarios.web.browsing import PHONE

pytestmark = pytest.mark.slow


def test_a_person_rejects_takes_over_dismisses_and_asks_again(shop, run_mayday, visit):
    mayday = run_mayday(shop.settings())
    visitor, colleague = visit(mayday, PHONE), visit(mayday)
    page = visitor.page
    shop.break_code()
    visitor.use(page.locator("#siren"))
    visitor.write("#decider", "on-call")
    visitor.write("#reason", "not <b>at night</b>")
    visitor.use(visitor.button("Reject"))
    visitor.use(visitor.button("Re-investigate"))
    visitor.sees("#approval[open] #rejected-before", re.compile("on-call rejected this same fix.*not <b>at night</b>"))
    visitor.audit()

    page.keyboard.press("Escape")
    visitor.use(visitor.button("I have it"))
    visitor.use(visitor.button("Take over"))
    visitor.sees("#needs", "on-call has it. Re-investigate hands it back")
    visitor.sees("#lead", "Only diagnosing.")
    colleague.sees("#siren", "on-call has the incident of shop")
    colleague.sees("h1", "1 incident is open")
    assert mayday.incident()["approval"] is None and shop.error()
    visitor.audit()

    visitor.use(visitor.button("Dismiss"))
    visitor.sees("#needs", "This failure was dismissed")
    colleague.sees(".unattended", "It fails, and has no open incident. This failure was dismissed")
    colleague.audit()
    colleague.use(colleague.button("Investigate"))
    colleague.sees("#approval[open] #rejected-before", "in an earlier incident")
    visitor.sees("#needs", "Open its present incident")
    colleague.use(colleague.button("Approve"))
    colleague.sees("h1", "shop is healed")
    expect(colleague.page.locator("#station-changes .pill")).to_have_text("Right")
