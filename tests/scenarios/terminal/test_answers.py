import click
import pytest

from mayday.store.incident import approvals
from tests.support.api import events
from tests.support.stored import ask_approval
from tests.support.waiting import until


def test_a_fix_is_read_approved_and_written_up_from_the_terminal(shop, run_mayday, terminal):
    mayday = run_mayday(shop.settings())
    assert (terminal("status").code, terminal("incidents").text) == (0, "No incidents.\n")
    shop.break_code()
    incident = mayday.await_approval()
    name = incident["id"]

    status = until(lambda: (said := terminal("status")).code == 1 and said)
    assert "FAIL home: answers 500" in status.text and f"incident {name}: awaiting_approval" in status.text
    assert terminal("status", "--json").json["services"][0]["incident"]["id"] == name
    assert [each["id"] for each in terminal("incidents", "--json").json["incidents"]] == [name]
    assert terminal("show", name[-4:], "--json").json["approval"] == incident["approval"]
    assert "-explode\n+render ok" in terminal("show", "last").text

    declined = terminal("approve", name, input="n\n")
    assert declined.code == 1 and "+render ok" in declined.text
    assert terminal("approve", name, input="").code == 1
    assert terminal("approve", name, "--approval", "another").code == 2
    assert mayday.incident()["approval"]

    approved = terminal("approve", name, "--by", "on-call", "--json", input="y\n")
    assert '"decision": "approved"' in approved.stdout and "render ok" not in approved.stdout
    assert events(mayday.await_status("resolved"), "approved")[0]["actor"] == "on-call"
    assert "waits for no approval: it is resolved" in terminal("approve", name, "--yes").text

    written = terminal("postmortem", name).text
    assert "-explode\n+render ok" in written and "| proven |" in written and "on-call approved the fix" in written
    assert "failed again without it" in written and "Detection delay:** at most" in written
    assert terminal("postmortem", name, "--json").json["tried"][-1]["verdict"] == "proven"
    served = mayday.http.get(f"/api/incidents/{name}/postmortem")
    assert served.headers["content-type"].startswith("text/markdown") and served.text.startswith(written[:300])
    assert mayday.http.get(f"/api/incidents/{name}/postmortem", headers={"Authorization": ""}).status_code == 401


@pytest.mark.slow
def test_a_rejected_fix_is_investigated_again_and_then_dismissed(shop, run_mayday, terminal, monkeypatch):
    mayday = run_mayday(shop.settings())
    shop.break_code()
    name = mayday.await_approval()["id"]
    assert "it is awaiting_approval" in terminal("dismiss", name).text
    assert terminal("reject", name, "--yes", "--reason", "it is meant").code == 0
    assert events(mayday.await_status("inconclusive"), "rejected")[0]["data"]["reason"] == "it is meant"

    shop.outage()
    assert terminal("reinvestigate", name, "--hint", "ask the supplier", "--json").json["answer"] == "reinvestigate"
    mayday.await_incident(lambda it: len(events(it, "inconclusive")) > 1)
    monkeypatch.delenv("TEMPORAL_ADDRESS")  # so the store alone must carry the answer
    assert terminal("dismiss", name).code == 0
    mayday.await_status("dismissed")
    assert "explode" in shop.read("app/view.txt")
    assert "No cause was proven" in terminal("postmortem", name).text


def test_a_yes_does_not_cover_a_diff_that_came_during_the_question(record, terminal, monkeypatch):
    store, name = record
    ask_approval(store, name, "first", "fix-1", "+harmless\n", {}, "needs approval")

    def replaced_meanwhile(*_, **__):
        ask_approval(store, name, "second", "fix-2", "+unseen\n", {}, "needs approval")
        return True

    monkeypatch.setattr(click, "confirm", replaced_meanwhile)
    said = terminal("approve", name)
    assert said.code == 2 and "+harmless" in said.text and "withdrawn meanwhile" in said.text
    assert approvals.waiting(store, [name])[name].id == "second"


def test_an_answer_is_kept_while_mayday_is_down(record, terminal):
    store, name = record
    ask_approval(store, name, "first", "fix-1", "+a\n", {}, "needs approval")
    assert "will act on this when it runs again" in terminal("approve", name, "--approval", "first").text
    assert approvals.unheard(store, name).state == "approved"
    assert "is `mayday up` running?" in terminal("status").text
