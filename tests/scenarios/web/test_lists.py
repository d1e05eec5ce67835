"""The lists, their searches and the Parliament's rulings, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from mayday.store import lookups
from tests.scenarios.web import scenes
from tests.scenarios.web.test_pages import fill
from tests.support.diagnoses import CAUSE, diagnosed
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def shows_only(items, wanted):
    until(lambda: items.evaluate_all("all => all.map(each => each.id)") == [wanted], wanted)


def test_incidents_show_cause_and_fix_and_are_searched_and_filtered_live(room, visit, screen):
    visitor = visit(room, screen)
    page, rows = visitor.page, visitor.page.locator("#incidents li")
    visitor.go("/incidents")
    diagnosed(room.store, first := room.open(), layer="config", summary="The mode of .env changed.", error="Denied")
    scenes.resolve(room, first, "chmod 640 .env")
    diagnosed(room.store, second := room.open())
    expect(rows).to_contain_text([CAUSE, "The mode of .env changed. Fix: chmod 640 .env"])
    visitor.audit()

    for search, found in {
        first[-11:]: first,
        "5432 REFUSED": second,
        "chmod": first,
        "“refuses connections”": second,
    }.items():
        page.get_by_role("searchbox").fill(search)
        shows_only(rows, f"row-{found}")
    page.get_by_role("searchbox").fill('"connections refuses"')
    visitor.sees("#incidents", "No incident matches")
    page.get_by_role("searchbox").fill("")
    page.get_by_label("Layer").select_option("config")
    shows_only(rows, f"row-{first}")
    page.get_by_label("Status").select_option("open")
    visitor.sees("#incidents", "No incident matches")

    diagnosed(room.store, second, layer="config")  # the stream follows the filters
    shows_only(rows, f"row-{second}")
    page.reload()
    expect(page.get_by_label("Status")).to_have_value("open")
    assert [each["id"] for each in room.get("/api/incidents?q=chmod&status=resolved")["incidents"]] == [first]
    assert visitor.complaints == []


def test_case_files_arrive_live_and_are_found_by_id_fix_or_phrase(room, visit, screen, monkeypatch):
    visitor = visit(room, screen)
    page, cases = visitor.page, visitor.page.locator("#cases article")
    visitor.go("/cases")
    mode = scenes.resolve(room, room.open(), "chmod 640 .env", "The file lost its mode.")
    edit = scenes.resolve(room, room.open(), cause="Its mode was lost in the file.")
    expect(cases.locator("h2")).to_have_text(["shop: restore app.conf:1", "shop: chmod 640 .env"])
    visitor.audit()
    for search, found in {edit: edit, "chmod": mode, '"mode was lost"': edit, 'shop "lost its mode': mode}.items():
        page.get_by_role("searchbox").fill(search)
        shows_only(cases, f"case-{found}")

    fill(room.store, 9, lambda number: "The oldest." if number == 0 else "Another.")
    monkeypatch.setattr(lookups, "SEARCHED_CASES", 3)
    page.get_by_role("searchbox").fill("oldest")
    shows_only(cases, "case-shop-0")
    assert visitor.complaints == []


def test_a_ruling_arrives_live_says_what_it_granted_and_agrees_with_itself(room, visit, screen):
    visitor = visit(room, screen)
    page = visitor.page
    visitor.go("/parliament")
    names = ["payments-gateway-eu", "payments-gateway-us"]
    scenes.ruling(room, *names, restarts_per_hour=4)
    visitor.sees("#ruling-1 h3", "0 of this hour's 4 restarts free (2 reserved for commits)")
    visitor.sees("#ruling-1-1", "gets a slot for one trial, with up to 2 restarts, and 2 more reserved for its commit")
    visitor.sees("#ruling-1-2", "0 of this hour's 4 are free")
    expect(page.locator(".graph text")).to_have_text(names)

    page.locator("#ruling-1-1 summary").click()
    scenes.ruling(room, "db", "orders", "search-indexer-nightly")
    expect(page.locator(".ruling")).to_have_count(2)
    visitor.sees("details[open]", "Safety92 votes of 100Its fix has a risk of 0.08")
    visitor.audit()
