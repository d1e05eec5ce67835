"""A debate of models, followed live in a real Chromium. The model is scripted, so this shows the page and no skill."""

import threading
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.scenarios.web.browsing import PHONE
from tests.support.servers.scripted_model import ScriptedModel, call, submit

CURE = {"path": "conf/app.conf", "old": "backend = elsewhere", "new": "backend = good"}
NO_CURE = {"path": "conf/app.conf", "old": "timeout = 30", "new": "timeout = 60"}
MODELS_ALONE = '[investigators]\noff = ["changes", "errors", "recall", "data"]\n'


def debaters(watched):
    """They say nothing until `watched` is set, so that all of it reaches the page by its stream."""
    return ScriptedModel(
        code=[
            replace(call("recent_errors"), after=watched),
            submit("The <b>view</b> is slow.", NO_CURE, confidence=0.95),
            call("attack", argument="A name cannot matter.", evidence=["code-1-1"]),
            call("hold", argument="It is still the timeout."),
        ],
        ops=[
            replace(call("config_read", path="conf/app.conf"), after=watched),
            submit("Too few workers.", {"path": "conf/app.conf", "old": "workers = 2", "new": "workers = 3"}),
            call("attack", argument="No error names a timeout.", evidence=["ops-1-1", "made-up"]),
            submit("No such backend.", CURE, confidence=0.6, evidence=["ops-1-1"]),
        ],
        judge=[call("answer", order=[1, 2], rejected=[], reason="The timeout is cheap to rule out.")],
        reviewer=[call("answer", objects=True, objection="It may hold old data.", experiment="Read an order.")],
    )


@pytest.mark.slow
def test_stations_debate_judge_reviewer_and_trust_arrive_live(shop, run_mayday, visit, closing):
    model = closing(debaters(watched := threading.Event()))
    shop.break_config()
    mayday = run_mayday(
        shop.settings(policy={"action": "ask-first"}), more=model.toml(panel="always") + MODELS_ALONE, cold=True
    )
    visitor, overview = visit(mayday, PHONE), visit(mayday)
    page = visitor.page
    visitor.go(f"/incidents/{mayday.await_event('auction')['id']}")
    visitor.sees("#station-ops", "No hypothesis yet")
    watched.set()

    visitor.sees("#approval[open]", "What broke: home: answers 500")
    visitor.sees("#approval", "The Reviewer objects. It may hold old data")
    page.keyboard.press("Escape")
    visitor.sees("#station-code", "Stake95%")
    visitor.sees("#station-code .bubble", "The <b>view</b> is slow.")
    visitor.sees("#station-ops > .bubble", "60% revised")
    for words in (
        "code attacks ops A name cannot matter.",
        "code holds It is still the timeout.",
        "by a model The timeout is cheap to rule out.",
        "The experiment that would tell: Read an order.",
    ):
        visitor.sees("#debate", words)
    expect(page.locator("#debate s")).to_have_text("made-up")
    expect(page.locator(".trial summary .pill")).to_have_text(["Proven", "Refuted"])
    visitor.sees("#budget", "Tokens")
    visitor.audit()

    page.locator("#station-ops > .bubble").get_by_role("link", name="config_read").click()
    visitor.sees("#peek[open]", "backend = elsewhere")
    page.keyboard.press("Escape")

    visitor.use(page.locator("#review"))
    visitor.use(visitor.button("Approve"))
    visitor.sees("#station-code", "Its 95% idea was refuted")
    visitor.sees("#station-ops", "Its 60% idea held the cure")
    overview.sees("#trust .trust.is-ops", "1 right, 0 wrong")
    overview.sees("#trust .trust.is-code", "0 right, 1 wrong")
    overview.sees("#trends", "the mean of 1 incident")
    overview.audit()
