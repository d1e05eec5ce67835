"""A real Chromium, and a visitor who notices every complaint that it makes."""

import shutil
from urllib.parse import urlsplit

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.waiting import PATIENCE, until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP mayday.test 127.0.0.1",  # a public name for the test's own server
]
DESKTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"}
STICKING_OUT = """(all, width) => all
    .filter(each => each.getBoundingClientRect().left + each.scrollWidth > width)
    .map(each => each.outerHTML.slice(0, 120))"""

expect.set_options(timeout=PATIENCE * 1000)


class Visitor:
    def __init__(self, browser, mayday, screen=DESKTOP, signed_in=True, keyboard=False):
        self.url, self.keyboard, self.complaints = mayday.url, keyboard, []
        self.context = browser.new_context(base_url=mayday.url, reduced_motion="reduce", **screen)
        self.context.set_default_timeout(PATIENCE * 1000)
        self.page = self.context.new_page()
        self.page.on("console", self._logged)
        self.page.on("pageerror", lambda error: self.complaints.append(str(error)))
        if signed_in:
            self.go(f"/login?token={mayday.token}")

    def _logged(self, message):
        # The framed service is broken on purpose, and its failures are not the page's.
        source = urlsplit(message.location.get("url", "")).netloc
        if message.type in ("error", "warning") and source in ("", urlsplit(self.url).netloc):
            self.complaints.append(message.text)

    def go(self, path):
        self.page.goto(path)
        self.await_live()

    def await_live(self):
        expect(self.page.locator("#link")).to_have_text("Live")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def tab_to(self, target):
        expect(target).to_be_visible()
        for _ in range(80):
            if target.evaluate("element => element === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {target}")

    def use(self, target):
        if self.keyboard:
            self.tab_to(target)
            self.page.keyboard.press("Enter")
        else:
            target.click()

    def write(self, selector, text):
        field = self.page.locator(selector)
        self.tab_to(field) if self.keyboard else field.click()
        self.page.keyboard.insert_text(text)

    def has_the_record_of(self, incident):
        """Every event once, and in order. `incident` fetches it, as events may still come."""

        def shown():
            return self.page.locator("#record > li").evaluate_all("lines => lines.map(line => line.id)")

        until(lambda: shown() == [f"event-{event['number']}" for event in incident()["events"]], shown)

    def forgive(self, text):
        self.complaints = [complaint for complaint in self.complaints if text not in complaint]

    def audit(self):
        """No serious axe finding, nothing wider than the screen, and nothing on the console."""
        found = Axe().run(self.page, options={"resultTypes": ["violations"], "iframes": False}).response["violations"]
        serious = [
            (violation["id"], [node["html"] + node["failureSummary"] for node in violation["nodes"][:3]])
            for violation in found
            if violation["impact"] in ("serious", "critical")
        ]
        assert serious == []
        self.fits()
        assert self.complaints == []

    def fits(self):
        """Neither the page nor its dialog scrolls sideways."""
        width, boxes = self.page.viewport_size["width"], self.page.locator("html, dialog[open], dialog[open] .scroll")
        if max(boxes.evaluate_all("all => all.map(each => each.scrollWidth)")) > width:
            raise AssertionError((self.page.url, self.page.locator("body *").evaluate_all(STICKING_OUT, width)[-5:]))

    def close(self):
        self.context.close()
