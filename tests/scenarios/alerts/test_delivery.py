import pytest

from activities.incident import notice
from activities.signals import incident_workflow
from mayday.notices.sending import by_id
from tests.support.api import events
from tests.support.apps.shop import SECRET
from tests.support.ports import free_port
from tests.support.servers.receivers import CANARY, Hook, Mailbox
from tests.support.waiting import until


@pytest.mark.slow
def test_an_approval_is_told_with_its_diff_and_a_link(shop, run_mayday, closing):
    hook, slack = closing(Hook()), closing(Hook((429, {"Retry-After": "1"})))
    more = hook.toml() + slack.toml("slack", 'events = ["needs_approval"]')
    mayday = run_mayday(shop.settings(policy={"config": "approve"}), more=more)
    shop.break_config()
    incident = mayday.await_approval()
    until(lambda: len(hook.taken) == 3, "three notices")
    mayday.decide(incident)
    until(lambda: len(hook.taken) == 4 and slack.taken, "every notice")
    assert hook.events() == ["opened", "first_write", "needs_approval", "resolved"]
    assert hook.taken[2]["incident"]["approval"] == incident["approval"]
    assert hook.taken[2]["link"] == f"{mayday.url}/incidents/{incident['id']}"
    assert len(slack.taken) == 1
    assert "+backend = good" in str(slack.taken)
    assert SECRET not in str(hook.taken + slack.taken)


@pytest.mark.slow
def test_a_target_that_is_down_holds_nothing_up_and_later_hears_what_was_true_then(shop, run_mayday, closing, caplog):
    down, silent, gone, up = (closing(Hook(status=status)) for status in (503, None, 410, 200))
    more = down.toml() + silent.toml(more='timeout = "1h"') + gone.toml() + up.toml()
    mayday = run_mayday(shop.settings(), more=more + '[web]\nurl = "https://mayday.example.org/"\n')
    shop.break_config()
    incident = mayday.await_status("resolved")["id"]
    mayday.wait_for(mayday.temporal.get_workflow_handle(incident_workflow(incident)).result())
    until(lambda: len(up.taken) == 3 and down.attempts, "the target that is up")
    down.status = 200
    record = mayday.await_incident(lambda found: len(events(found, "notice")) == 10)
    assert down.taken == up.taken == up.attempts == gone.attempts
    assert [sent["incident"]["status"] for sent in down.taken] == ["investigating", "investigating", "resolved"]
    assert up.taken[0]["link"] == f"https://mayday.example.org/incidents/{incident}"
    assert sum(event["data"]["delivered"] for event in events(record, "notice")) == 6
    assert "did not reach notify[2] (webhook), and is given up: it answered 410" in str(record)

    names = [incident_workflow(incident), *(f"notice-{incident}-{t}" for t in by_id(mayday.host.config.current.notify))]
    histories = [mayday.wait_for(mayday.temporal.get_workflow_handle(name).fetch_history()) for name in names]
    kept = [event.SerializeToString() for history in histories for event in history.events]
    kept += [path.read_bytes() for path in (mayday.state.folder / "store").iterdir()]
    assert CANARY.encode() not in b"".join([*kept, caplog.text.encode()])


@pytest.mark.slow
def test_a_person_is_told_of_an_inconclusive_incident_though_the_model_is_down(shop, run_mayday, closing):
    hook = closing(Hook())
    model = f'[model]\nbase_url = "http://127.0.0.1:{free_port()}/v1"\nname = "absent"\n'
    mayday = run_mayday(shop.settings(), more=hook.toml() + model)
    shop.outage()
    until(lambda: "inconclusive" in hook.events(), "the notice")
    mayday.answer(mayday.incident(), "dismiss")
    until(lambda: hook.events() == ["opened", "first_write", "inconclusive", "dismissed"], hook.events)


@pytest.mark.slow
def test_a_notice_outlives_a_kill(shop, mayday_up, closing):
    hook = closing(Hook(status=503))
    mayday = mayday_up(shop.settings(), more=hook.toml())
    shop.break_config()
    mayday.await_status("resolved")
    until(lambda: hook.attempts, "an attempt")
    mayday.kill()
    hook.status = 200
    mayday.start()
    until(lambda: hook.events() == ["opened", "first_write", "resolved"], hook.events)
    assert CANARY not in mayday.output()


@pytest.mark.slow
def test_a_notice_that_fails_for_no_known_reason_gives_way_to_the_next(shop, run_mayday, closing, monkeypatch):
    monkeypatch.setattr(notice, "GIVES_WAY_SECONDS", 0)
    mailbox = closing(Mailbox(refused=b"has opened"))
    target = f'[[notify]]\nkind = "apprise"\nurl = "{mailbox.url}"\nevents = ["opened", "resolved"]\ntimeout = "90s"\n'
    mayday = run_mayday(shop.settings(), more=target)
    shop.break_config()
    mayday.await_incident(lambda found: "`resolved` reached" in str(found))
    assert [mail["Subject"] for mail in mailbox.mails] == ["Mayday, shop: resolved"]
