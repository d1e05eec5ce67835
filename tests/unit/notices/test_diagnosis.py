"""The diagnosis in notices."""

import asyncio

import apprise
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.config.outside import Notify
from mayday.notices.message import Message, as_slack, as_text
from mayday.notices.sending import send
from mayday.rules.fixes.harm import Harm
from tests.support.diagnoses import CAUSE, DATABASE_DOWN, ERROR, STEP
from tests.support.servers.receivers import Hook

LINK = "http://127.0.0.1:1/incidents/shop-1"


def message(event="inconclusive", diff=None):
    incident = {"service": "shop", "status": event, "summary": "home: 500", "reason": f"inconclusive: {CAUSE}"}
    incident |= {"approval": diff and {"diff": diff}, "diagnosis": DATABASE_DOWN.model_dump(mode="json")}
    return Message(id="1", event=event, incident=incident, link=LINK, harm=Harm(irreversible=("migrate",)))


def test_a_notice_leads_with_the_diagnosis_and_says_it_once():
    for text in (as_text(message()), "\n".join(block["text"]["text"] for block in as_slack(message())["blocks"][1:])):
        assert text.startswith(f"Diagnosis (dependency): {CAUSE}") and text.count(CAUSE) == 1
        assert all(each in text for each in (f"logged 14 times: {ERROR}", "Nothing that", STEP, "take back: migrate"))


def test_nobody_is_told_to_repair_what_has_recovered():
    assert STEP not in as_text(message("recovered"))


@given(st.integers(100, 5000))
def test_a_short_notice_keeps_the_cause_and_the_link(room):
    text = as_text(message(diff="+ @here\n" * 900), room)
    assert len(text) <= room and text.startswith("Diagnosis (dependency): PostgreSQL") and text.endswith(LINK)


@pytest.mark.parametrize("title_room", [0, 250])
def test_the_limit_is_that_of_the_targets_service(closing, monkeypatch, title_room):
    hook = closing(Hook())
    url = hook.url.replace("http://", "json://")
    service = type(apprise.Apprise.instantiate(url))
    monkeypatch.setattr(service, "body_maxlen", 300)
    monkeypatch.setattr(service, "title_maxlen", title_room)
    asyncio.run(send(Notify(kind="apprise", url=url), message(diff="+ a\n" * 900)))
    body = hook.taken[0]["message"]
    assert len(body) <= 300 and CAUSE in body and body.endswith(LINK)
