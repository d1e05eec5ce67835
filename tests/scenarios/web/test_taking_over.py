"""Taking an incident over, and asking for one, in a real Chromium on a running Mayday."""

import re

import pytest
from playwright.sync_api import expect

from tests.scenarios.web.browsing import DESKTOP, PHONE

pytestmark = pytest.mark.slow


def test_a_person_rejects_takes_over_dismisses_and_asks_again(shop, run_mayday, visit, screen):
    mayday = run_mayday(shop.settings())
    visitor, colleague = visit(mayday, screen), visit(mayday, DESKTOP if screen == PHONE else PHONE)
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


def test_another_failure_gets_an_incident_of_its_own_once_the_budget_is_spent(shop, run_mayday, visit, screen):
    mayday = run_mayday(shop.settings(policy={"action": "never"}, contract={"trials": 1}))
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    shop.outage()
    first, visitor = mayday.await_status("inconclusive"), visit(mayday, screen)
    visitor.go("/incidents")
    shop.break_code()
    shop.outage(False)  # the checks never pass in between
    second = mayday.await_status("awaiting_approval", number=2)
    for incident in (first, second):
        expect(visitor.page.locator(f'main a[href="/incidents/{incident["id"]}"]').first).to_be_visible()
    visitor.sees("main", "app/view.txt:2")
