"""Disks, remedies, deploys, drift, harm and linked files, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from mayday.rules.delivery.drift import Branch, Culprit
from mayday.rules.events import RequestOpened
from mayday.store.incident import drifts
from tests.scenarios.web import scenes
from tests.scenarios.web.browsing import PHONE

pytestmark = pytest.mark.slow
REQUEST = "https://forge.example.test/shop/pulls/7"


def test_a_full_disk_shows_what_fills_it_and_a_remedy_exactly_what_it_takes(room, visit, screen):
    incident, visitor = scenes.full_disk(room), visit(room, screen)
    page = visitor.page
    visitor.go(f"/incidents/{incident}")
    visitor.sees("#approval[open] .remedy figcaption", "Remove 2 rotated logs (3.0 GB) Cannot be undone")
    expect(page.locator("#approval .remedy .removed")).to_contain_text(["app.log.1 (1.0 GB", "app.log.2 (2.0 GB"])
    visitor.audit()

    page.keyboard.press("Escape")
    expect(page.locator("#lead .disk .share > .grow")).to_have_text(
        [
            "In use",
            "logs/old.log deleted, but process 4242 (gunicorn) has it open",
            "logs 412 files, mostly app.log.*",
            "shop.db",
            "What Mayday would free",
        ]
    )
    expect(page.locator("#lead .disk b")).to_have_text(["20.0 GB of 20.0 GB", "2.0 GB", "15.0 GB", "1.0 GB", "3.0 GB"])
    expect(page.locator("#lead .disk rect").nth(2)).to_have_attribute("width", "75.0%")
    visitor.audit()

    room.ask(incident, "second", scenes.blocking_session(room))
    visitor.sees("#approval[open] .remedy", "session 71 of reports")
    visitor.sees("#approval .remedy", "lock table orders (what it has not committed is rolled back)")


def test_a_deploy_shows_its_commits_its_cost_and_its_drift_until_that_clears(room, visit, screen):
    incident, visitor = scenes.bad_deploy(room), visit(room, screen)
    page = visitor.page
    visitor.go(f"/incidents/{incident}")
    expect(page.locator("#lead .commit > code")).to_have_text(["aaaaaaa", "bbbbbbb", "ccccccc"])
    visitor.sees("#lead .commit.bad", "Rename <b>title</b> The suspect: the error names title.")
    visitor.sees("#lead .deploy", "25 commits in all")
    expect(page.locator("#cost dd")).to_have_text(["1", "2", "1", "4.5 s", "migrate"])
    page.locator(".trial summary").last.click()
    visitor.sees(".trial[open] .cost", "fail for 4.5 s")

    visitor.sees("#the-drift .warn", "Production runs ddddddd")
    found = {
        "culprit": Culprit(basis="bisected", count=25, commit="b" * 40, subject="Rename title"),
        "branch": Branch(name=f"mayday/{incident}", target="main"),
        "request": REQUEST,
    }
    drifts.advance(room.store, incident, "culprit", found, "key", RequestOpened(url=REQUEST).note("courier", "opened"))
    for words in ("The bad commit is bbbbbbb", f"mayday/{incident}, for main", "This exact fix was not trialled"):
        visitor.sees("#the-drift", words)
    request = page.get_by_role("link", name="Open the pull request")
    expect(request).to_have_attribute("href", REQUEST)
    visitor.audit()

    visitor.go("/")
    expect(request).to_have_attribute("href", REQUEST)
    visitor.audit()
    drifts.move(room.store, "shop", incident, "deployed")
    expect(request).to_have_count(0)
    visitor.go(f"/incidents/{incident}")
    visitor.sees("#the-drift .good", "The drift has cleared")


def test_linked_and_outside_files_are_shown_where_they_really_lie(shop, run_mayday, visit, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shop.root / "conf/app.conf").rename(real := shared / "app.conf")
    (shop.root / "conf/app.conf").symlink_to(real)
    (site := shared / "site.conf").write_text("listen 80\n")
    visitor = visit(run_mayday(shop.settings(outside=[str(site)])), PHONE)
    visitor.page.get_by_text("Where its linked and outside files lie").click()
    lines = [f"{site} is outside the service's folder", f"conf/app.conf is really {real}"]
    expect(visitor.page.locator(".places li")).to_have_text(lines)
    visitor.audit()

    real.write_text(real.read_text().replace("backend = good", "backend = bad"))
    shop.reload()
    visitor.use(visitor.page.locator("#siren"))
    visitor.sees("#approval[open] .diff figcaption", f"{real} outside the service's folder")
