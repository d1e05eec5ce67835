"""Apprise's own PagerDuty and Discord plugins, aimed at a hook of ours."""

import asyncio

import pytest
from apprise.plugins import discord, pagerduty

from mayday.config.outside import Notify
from mayday.notices.message import Message
from mayday.notices.paging import wants
from mayday.notices.sending import send, send_test
from tests.support.diagnoses import CAUSE, DATABASE_DOWN
from tests.support.servers.receivers import Hook

LINK = "http://127.0.0.1:1/incidents/shop-1"


@pytest.fixture
def hook(closing, monkeypatch):
    opened = closing(Hook())
    monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", opened.url)
    monkeypatch.setattr(discord.NotifyDiscord, "notify_url", opened.url)
    return opened


def pager(query="", **keys):
    return Notify(kind="apprise", url=f"pagerduty://integration@key{query}", timeout=90, **keys)


def tell(target, *events):
    incident = {"id": "shop-1", "service": "shop", "summary": "home: 500", "reason": ""}
    incident |= {"approval": {"diff": "+ a line\n" * 300}, "diagnosis": DATABASE_DOWN.model_dump(mode="json")}
    for event in events:
        if wants(target, event):
            asyncio.run(send(target, Message(id="1", event=event, incident=incident, link=LINK)))


def pages_and_open_alerts(hook):
    """As at PagerDuty, a trigger pages only if no alert with its key is open."""
    pages, alerts = [], set()
    for sent in hook.taken:
        if sent["event_action"] == "resolve":
            alerts.discard(sent["dedup_key"])
        elif sent["dedup_key"] not in alerts:
            alerts.add(sent["dedup_key"])
            pages.append(sent["payload"]["severity"])
    return pages, alerts


def test_what_heals_by_itself_pages_nobody(hook):
    tell(pager(), "opened", "diagnosis", "first_write", "resolved", "proposed", "warning")
    assert pages_and_open_alerts(hook) == ([], set())


@pytest.mark.parametrize("ending", ["resolved", "recovered", "dismissed", "reported"])
def test_each_new_need_pages_and_every_ending_resolves_them_all(hook, ending):
    tell(pager(), "opened", "needs_approval", "reminder", "inconclusive", "needs_attention", ending)
    assert pages_and_open_alerts(hook) == (["critical"] * 3, set())


@pytest.mark.parametrize("query", ["", "?action=trigger&dedup=mine"])
def test_the_resolve_is_sent_although_the_target_does_not_ask_for_it(hook, query):
    tell(pager(query, events=("opened",)), "opened", "inconclusive", "resolved")
    assert pages_and_open_alerts(hook) == (["critical"], set())
    assert hook.taken[0]["dedup_key"] == ("mine" if query else "shop-1")


def test_a_second_need_of_the_same_kind_pages_again_and_a_reminder_does_not(hook):
    tell(pager(), "needs_approval", "reminder", "needs_approval", "inconclusive", "trouble", "inconclusive", "resolved")
    assert pages_and_open_alerts(hook) == (["critical"] * 5, set())


def test_the_doctors_test_leaves_no_alert_open(hook):
    assert send_test(pager()) is None
    assert pages_and_open_alerts(hook) == (["info"], set())


def test_an_approval_with_a_long_diff_fits_and_keeps_the_diagnosis_and_the_link(hook):
    tell(pager(), "needs_approval")
    tell(Notify(kind="apprise", url=f"discord://{'1' * 18}/{'t' * 64}", timeout=90), "needs_approval")
    for text, limit in ((hook.taken[-2]["payload"]["summary"], 1024), (hook.taken[-1]["content"], 2000)):
        assert len(text) <= limit and CAUSE in text and text.endswith(LINK)
