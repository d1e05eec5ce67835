"""A person and a real Chromium, on one real `mayday demo`."""

import contextlib
import re
import subprocess
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from patient.grading import grade
from patient.instance import Patient
from tests.scenarios.web.browsing import PHONE
from tests.support.api import events
from tests.support.processes import Up

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def running_demo(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    started = Up(folder / "demo.log", "demo", "--state", folder / "state", embedded=True)
    with contextlib.closing(started):
        started.patient = Patient(folder / "state")
        started.await_patrol()
        # Or each rejection would be followed by dozens of trials.
        config = started.patient.config
        config.write_text(
            config.read_text().replace("[service.policy]", "[service.contract]\ntrials = 4\n[service.policy]")
        )
        yield started


@pytest.fixture
def demo(running_demo):
    yield running_demo
    # Unpaused, each reset's restart would be an incident, and a flapping service's recovery takes minutes to count.
    for path in ("services/crm/pause", "demo/reset"):
        assert running_demo.post(f"/api/{path}").status_code == 202
    running_demo.await_patrol()
    assert running_demo.post("/api/services/crm/resume").status_code == 202


@pytest.fixture(params=[{}, {"screen": PHONE}, {"keyboard": True}], ids=["desktop", "phone", "keyboard"])
def visitor(demo, visit, request):
    return visit(demo, **request.param)


def break_patient(demo, visitor, fault):
    """From the overview, by its button, and then by the siren to the incident. Returns the incident's number."""
    number = len(demo.incidents()) + 1
    visitor.sees("h1", "All quiet")
    visitor.use(visitor.page.locator(f"#fault-{fault}"))
    visitor.sees("#siren", "crm")
    expect(visitor.page).to_have_title(re.compile(r"^\(1\) .*crm"))
    visitor.use(visitor.page.locator("#siren"))
    visitor.page.wait_for_url("**/incidents/crm-*")
    visitor.await_live()
    return number


def test_a_fix_is_watched_approved_and_downloaded(demo, visitor):
    page, frame = visitor.page, visitor.page.frame_locator("#frame").locator("body")
    visitor.sees("#first-visit", "Start here")
    visitor.audit()
    number = break_patient(demo, visitor, "misspelled-method")
    page.evaluate("window.neverReloaded = true")

    expect(page.locator("#approval")).to_be_visible()
    expect(page.locator("#approval .diff .added")).to_have_count(1)
    for words in ("Proven", "Risk 0.", "mayday undo"):
        visitor.sees("#approval", words)
    broken = frame.inner_text()
    visitor.audit()
    visitor.write("#decider", "on-call")
    visitor.use(visitor.button("Approve"))

    visitor.sees("h1", "crm is healed")
    visitor.sees("#the-fix", "on-call approved")
    visitor.sees("#debate", "looks back")
    expect(frame).not_to_have_text(broken, use_inner_text=True)
    expect(page.locator("#checks .mark.bad")).to_have_count(0)
    assert page.evaluate("window.neverReloaded")
    assert grade(demo.patient).healed
    visitor.has_the_record_of(lambda: demo.incident(number))
    visitor.audit()

    with page.expect_download() as download:
        visitor.use(page.locator("#patch"))
    assert demo.post("/api/services/crm/pause").status_code == 202
    visitor.use(visitor.button("Undo"))
    visitor.use(visitor.button("Undo the fix"))
    visitor.sees("h1", "the fix undone")
    assert demo.patient.failing_checks()
    subprocess.run(["git", "apply", download.value.path()], cwd=demo.patient.root, check=True)
    demo.patient.ctl("restart")
    assert grade(demo.patient).healed


def test_a_fix_is_rejected_and_the_incident_reinvestigated_and_dismissed(demo, visitor):
    number = break_patient(demo, visitor, "broken-template")

    def reject_until_it_gives_up():
        """Another investigator may have another fix."""
        while (now := demo.await_status("awaiting_approval", "inconclusive", number=number))["approval"]:
            expect(visitor.page.locator(f'[data-shows="{now["approval"]["id"]}"]')).to_be_visible()
            visitor.write("#reason", "not at night")
            visitor.use(visitor.button("Reject"))
            visitor.sees("#record", "rejected the fix: not at night")
            demo.await_incident(lambda later, now=now: later["approval"] != now["approval"], number)
        visitor.sees("h1", "crm is still failing")

    reject_until_it_gives_up()
    visitor.sees("#ruled-out", "not at night")
    visitor.audit()

    visitor.write("#hint", "look at the <b>template</b>")
    visitor.use(visitor.button("Re-investigate"))
    visitor.sees("#record", "re-investigate: look at the <b>template</b>")
    demo.await_approval(number)
    reject_until_it_gives_up()

    visitor.write("#answerer", "on-call")
    visitor.use(visitor.button("Dismiss"))
    visitor.sees("h1", "crm was left as it is")
    visitor.sees("#lead", "because on-call dismissed it")
    expect(visitor.button("Dismiss")).to_be_hidden()
    assert not events(demo.incident(number), "committed") and demo.patient.failing_checks()
    visitor.has_the_record_of(lambda: demo.incident(number))
    visitor.audit()


def test_a_closed_incident_is_stepped_through_found_and_opened_in_temporal(demo, visit):
    visitor = visit(demo, PHONE)
    page = visitor.page
    # Not a fault that heals unasked: its siren could end before a starved browser has pressed it.
    number = break_patient(demo, visitor, "misspelled-method")
    visitor.use(visitor.button("Approve"))
    incident = demo.await_status("resolved", number=number)
    visitor.sees("h1", "crm is healed")

    page.locator("#station-changes > .bubble a.chip").first.click()
    visitor.sees("#peek", "A tool call by")
    visitor.audit()
    page.keyboard.press("Escape")

    for name, begins in (("History file", "{"), ("Postmortem", "# ")):
        with page.expect_download() as download:
            page.get_by_role("link", name=name).click()
        text = download.value.path().read_text()
        assert text.startswith(begins) and incident["id"] in text

    link = page.get_by_role("link", name="Open in the Temporal UI").get_attribute("href")
    page.get_by_role("link", name="Step through it").click()
    visitor.sees("h1", "crm is failing")
    page.get_by_role("link", name="Next step").click()
    visitor.sees("#stepper", "Step 2 of")
    page.locator("#step").press("End")
    visitor.sees("h1", "crm is healed")
    visitor.audit()

    visitor.go("/cases")
    page.get_by_role("searchbox").fill("nothing-like-this")
    visitor.sees("#cases", "No case file matches")
    page.get_by_role("searchbox").fill("crm top_customers")
    expect(page.locator(f'#cases a[href$="{incident["id"]}"]')).to_be_visible()
    visitor.audit()

    temporal = visitor.context.browser.new_page()
    temporal.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
    temporal.goto(link)
    expect(temporal.get_by_role("heading", name=f"incident-{incident['id']}").first).to_be_visible()
    expect(
        temporal.get_by_text(re.compile(r"^\s*(Completed|Running)\s*$")).locator("visible=true").first
    ).to_be_visible()
    ui = link.partition("/namespaces/")[0]
    for each in demo.incidents():
        workflow = re.search(f'href="{ui}(/[^"]+)"', page.request.get(f"/incidents/{each['id']}").text())[1]
        shown = temporal.request.get(f"{ui}/api/v1{workflow}").json()  # what the UI's page for it reads
        assert shown["workflowExecutionInfo"]["execution"]["workflowId"] == f"incident-{each['id']}"
    temporal.close()
