import asyncio
import html
import json
import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.config import ConfigError, load
from mayday.config.outside import Notify
from mayday.notices.message import SLACK_SECTION, Message, as_slack, as_text
from mayday.notices.sending import Undelivered, by_id, send, send_test
from tests.support.apps.shop import write_toml
from tests.support.ports import free_port
from tests.support.servers.receivers import CANARY, Hook, Mailbox

LINK = "http://127.0.0.1:1/incidents/shop-1"


def message(summary="home: 500", diff=None):
    incident = {"service": "shop", "summary": summary, "reason": "", "approval": diff and {"diff": diff}}
    return Message(id="1", event="needs_approval", incident=incident, link=LINK)


@given(st.lists(st.sampled_from(["<!channel>", "&", "&amp;", ">", "<@U1>", "é", "<" * 700, "x" * 999]), max_size=9))
def test_outside_text_stays_text_in_slack_and_fits_a_section(pieces):
    told = message("".join(pieces), "".join(pieces))
    heading, *sections = (block["text"] for block in as_slack(told)["blocks"])
    assert f"<{LINK}|" in heading["text"]
    for section, whole in zip(sections, filter(None, [told.text, told.diff]), strict=True):
        assert 0 < len(section["text"]) <= SLACK_SECTION
        assert not {"<", ">"} & set(section["text"])
        assert whole.startswith(html.unescape(section["text"]).removesuffix("…"))


def test_plain_text_holds_no_mention_and_no_terminal_code():
    text = as_text(message("<!channel> @everyone <@1> \x1b[2J"))
    assert not any(word in text for word in ("<!", "@everyone", "<@", "\x1b"))


@pytest.mark.parametrize(
    ("status", "headers", "final", "retry_after"),
    [
        (429, {"Retry-After": "7"}, False, 7),
        (429, {"Retry-After": "soon"}, False, None),
        (503, {}, False, None),
        (404, {}, True, None),
        (302, {"Location": "/elsewhere"}, True, None),
    ],
)
def test_only_an_answer_that_may_change_is_retried(closing, status, headers, final, retry_after):
    hook = closing(Hook((status, headers)))
    with pytest.raises(Undelivered, match=str(status)) as failure:
        asyncio.run(send(Notify(kind="slack", url=hook.url), message()))
    assert (failure.value.final, failure.value.retry_after, len(hook.attempts)) == (final, retry_after, 1)


@pytest.mark.parametrize(("status", "body"), [(200, b'{"success": true}'), (200, b"1"), (204, b"")])
def test_a_slack_compatible_hook_may_answer_any_2xx_and_gets_the_notice_without_blocks(closing, status, body):
    hook = closing(Hook(status=status, body=body))
    asyncio.run(send(Notify(kind="slack", url=hook.url), message(diff="+ <a>&\n" * 900)))
    text = hook.taken[0]["text"]
    assert len(text) <= 2000 and "home: 500" in text and text.endswith(LINK) and "<" not in text


@pytest.mark.parametrize(("status", "final"), [(400, True), (413, True), (429, False), (502, False)])
def test_a_refusal_through_apprise_is_final_and_an_outage_is_not(closing, status, final):
    hook = closing(Hook(status=status))
    with pytest.raises(Undelivered, match=f"it answered {status}") as failure:
        asyncio.run(send(Notify(kind="apprise", url=hook.url.replace("http", "json"), timeout=90), message()))
    assert failure.value.final == final


def test_no_failure_and_no_log_quotes_the_url(closing, caplog):
    caplog.set_level(logging.DEBUG)
    hook, silent = closing(Hook(status=500)), closing(Hook(status=None))
    targets = [
        Notify(url=hook.url),
        Notify(url=silent.url, timeout=0.1),
        Notify(url=f"http://user:{CANARY}@127.0.0.1:{free_port()}/{CANARY}"),
        Notify(kind="apprise", url=hook.url.replace("http", "json")),
        Notify(kind="apprise", url=f"nonesuch://{CANARY}"),
    ]
    causes = [send_test(target) for target in targets]
    assert all(causes)
    assert CANARY not in f"{causes} {caplog.text} {targets} {by_id(targets).keys()}"


def test_ntfy_is_reached_through_apprise(closing):
    hook = closing(Hook())
    url = f"ntfy://127.0.0.1:{hook.port}/oncall?mode=private"
    asyncio.run(send(Notify(kind="apprise", url=url, timeout=90), message()))
    assert (hook.taken[0]["topic"], hook.taken[0]["title"]) == ("oncall", "Mayday, shop: a fix needs approval")
    assert LINK in json.dumps(hook.taken)


def test_a_mail_is_sent_through_apprise_and_markup_in_it_stays_text(closing):
    mailbox = closing(Mailbox())
    asyncio.run(send(Notify(kind="apprise", url=mailbox.url, timeout=90), message("<img src=x> failed")))
    (mail,) = mailbox.mails
    assert (mail["To"], mail["Subject"]) == ("oncall@example.org", "Mayday, shop: a fix needs approval")
    assert mail.get_content_type() == "text/plain"
    assert mail.get_content().split() == ["<img", "src=x>", "failed", LINK]


def test_a_target_keeps_its_id_when_its_secret_changes_or_another_leaves():
    other, old, new = (Notify(url=f"http://127.0.0.1:{rest}") for rest in ("1/a", "2/old", "2/new"))
    assert list(by_id([other, old]))[1:] == list(by_id([new]))
    assert len(by_id([old, new])) == 2


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (f'url = "ntfy://{CANARY}"', 'write kind = "apprise"'),
        (f'url = "http://host:{CANARY}"', "and then a host"),
        (f'kind = "apprise"\nurl = "{CANARY}"', "starts with its service"),
        (f'url = "http://host/{CANARY}"\nevents = ["resolve"]', "did you mean 'resolved'"),
    ],
)
def test_a_wrong_target_is_named_but_not_quoted(shop, tmp_path, table, cause):
    with pytest.raises(ConfigError, match=cause) as error:
        load(write_toml(tmp_path / "mayday.toml", [shop.settings()], f"[[notify]]\n{table}\n"))
    assert "notify[0]" in str(error.value)
    assert CANARY not in str(error.value)
