"""What pages make of the stored record."""

import html
import re
import time
from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import event, insert

from mayday.rules.parliament.motion import Claim, Limits, Motion
from mayday.rules.parliament.ruling import rule
from mayday.rules.text.diff import split_lines
from mayday.rules.text.unified import unified
from mayday.store import lookups
from mayday.store.parliament import rulings
from mayday.store.tables import Call, CaseFile, Incident, Ruling, now
from tests.scenarios.web.serving import DIFF, Client, health
from web.views import diffs

MARKUP = '<img src=x onerror="alert(1)"></hx-partial>`<u>`'
SEARCHES = ("/cases", "/cases?q=absent", "/parliament", "/incidents?q=absent", "/incidents?status=open")


def text_of(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def fill(store, count, cause=lambda number: "An edit broke it."):
    """Resolved incidents with their case files and uncontested rulings, one a minute."""
    times = {f"shop-{number}": now() - timedelta(minutes=count - number) for number in range(count)}
    common = {"service": "shop", "summary": "home: answers 500", "signature": "s", "category": "config"}
    closed = [
        common | {"id": key, "status": "resolved", "opened_at": at, "closed_at": at + timedelta(seconds=9)}
        for key, at in times.items()
    ]
    filed = {"error_signature": "e", "investigator": "changes", "diff": "", "fix": {}, "failed": []}
    cases = [
        common | filed | {"incident_id": key, "at": at, "cause": cause(number)}
        for number, (key, at) in enumerate(times.items())
    ]
    with store.write() as session:
        session.exec(insert(Incident), params=closed)
        session.exec(insert(CaseFile), params=cases)
        lone = {"parliament": "queue", "motion": {}, "outcome": {"contested": False}}
        session.exec(insert(Ruling), params=[lone | {"key": key, "at": at} for key, at in times.items()])


def test_outside_text_stays_text_wherever_it_is_shown(room, client):
    incident = room.open(MARKUP)
    room.note(incident, "auction", bids=[{"investigator": "ops", "amount": 1, "reason": MARKUP, "seated": True}])
    room.note(incident, "hypothesis", MARKUP, "ops", cause=MARKUP, confidence=1, evidence=["a/1"], struck=[MARKUP])
    room.note(incident, "judge", MARKUP, MARKUP, order=[MARKUP], rejected=[MARKUP])
    room.note(incident, "applied", MARKUP, trial=1, fix=MARKUP, diff=MARKUP, before=health(False, MARKUP))
    room.note(incident, "a_kind_of_the_future", f"news {MARKUP}", **{MARKUP: [MARKUP]})
    room.ask(incident, diff=f"--- a/{MARKUP}\n+++ b/{MARKUP}\n@@ -1 +1 @@\n-{MARKUP}\n+{MARKUP}x\n", cause=MARKUP)
    with room.store.write() as session:
        call = {"life": 1, "investigator": "ops", "kind": "tool", "name": MARKUP, "outcome": "done"}
        session.add(Call(incident_id=incident, id="a/1", result={"lines": [MARKUP, "half \udc80"]}, **call))
    here = f"/incidents/{incident}"
    paths = ["/", "/incidents", here, f"{here}/approvals/first", f"{here}/calls/a%2F1", f"/cases?q={MARKUP}"]
    paths += [f"{here}{part}{number}" for number in range(1, 8) for part in ("/events/", "?step=")]
    for path in paths:
        page = client.get(path)
        assert page.status_code == 200, path
        assert not re.search("<img src=x|<u>|</hx-partial>", page.text), path
        assert "&lt;img src=x" in page.text or "/events/" in path
    assert "news <img src=x" in text_of(client.get(here))


def test_the_page_says_when_no_model_is_configured_and_when_patrols_are_late(room, client):
    assert "No model is configured" in text_of(client.get("/"))
    assert "Patrols are late" not in text_of(client.get("/"))
    room.patrol(late_in=-1)
    room.config_path.write_text(room.config_path.read_text() + f'[model]\nbase_url = "{room.url}"\nname = "tiny"\n')
    page = text_of(client.get("/"))
    assert "Patrols are late for shop" in page and "All quiet" not in page
    assert "No model" not in page and "tiny" in page


def test_a_service_that_cannot_be_framed_is_a_link(room, client, shop):
    path = f"/incidents/{room.open()}"
    assert 'sandbox=""' in client.get(path).text
    room.patrol(health(framable=False))
    page = client.get(path).text
    assert "<iframe" not in page and f'href="{shop.url}"' in page


def test_a_step_shows_nothing_that_came_later_and_offers_no_decision(room, client):
    room.ask(incident := room.open())
    room.note(incident, "recovered", "recovered: by itself", status="recovered")
    first, second, last = (text_of(client.get(f"/incidents/{incident}?step={step}")) for step in (1, 2, 99))
    assert "shop is failing" in first and "needs approval" not in first
    assert "needs your approval" in second and "Approve" not in second and "by itself" not in second
    assert "Step 3 of 3" in last and "shop recovered" in last


def test_lists_are_paged_and_a_search_reaches_the_oldest_case(room, client, monkeypatch):
    fill(room.store, 60, lambda number: "The pool is 100% Drained." if number in (0, 59) else "An edit broke it.")
    monkeypatch.setattr(lookups, "SEARCHED_CASES", 20)
    monkeypatch.setattr(lookups, "SEARCHED_INCIDENTS", 20)

    def follow(path):
        page = client.get(path).text
        older = re.search(r'rel="next" href="([^"]+)"', page)
        return re.findall(r'href="/incidents/shop-(\d+)"', page) + (follow(html.unescape(older[1])) if older else [])

    assert follow("/incidents") == follow("/cases") == [str(number) for number in reversed(range(60))]
    assert follow("/incidents?q=drained+shop") == ["59", "0"]
    assert follow("/cases?q=drained+shop") == follow("/cases?q=%25") == ["59", "0"]
    assert follow("/cases?q=_") == follow("/cases?q=pool+edit%00") == []


def test_no_page_reads_more_of_the_store_as_incidents_pile_up(serve_page, closing):
    """SQLite's own count of steps stands in for time, which a busy machine would blur."""
    steps = {}

    def count():
        steps[key] = steps.get(key, 0) + 1

    def counted(connection, *_):
        connection.set_progress_handler(count, 50)

    key = None
    for stored in (2000, 10_000):
        room = serve_page(folder=str(stored))
        fill(room.store, stored)
        incident, client = room.open(), closing(Client(room))
        pool = type(room.store.engine.pool)
        event.listen(pool, "checkout", counted)
        try:
            for path in ("/", "/incidents", "/incidents?service=shop", "/incidents/ID", *SEARCHES):
                key = (path, stored)
                assert client.get(path.replace("ID", incident)).status_code == 200
        finally:
            key = None
            event.remove(pool, "checkout", counted)
    grown = {path: (steps[path, 2000], steps[path, 10_000]) for path, _ in filter(None, steps)}
    assert {path: pair for path, pair in grown.items() if pair[1] > 1.2 * pair[0] + 5} == {}
    assert len(grown) == 9


def test_the_parliaments_page_shows_who_waited_for_whom(room, client):
    assert "No incident has had to wait" in text_of(client.get("/parliament"))
    at = time.time()
    claims = tuple(
        Claim(incident=f"{name}-1", service=name, asked_at=at, impact=len(name)) for name in ("db", "orders")
    )
    motion = Motion(at=at, limits=Limits(slots=1), claims=claims)
    with room.store.write() as session:
        key = rulings.append(session, "queue", motion, rule(motion))
    for path in ("/parliament", f"/parliament?ruling={key}", "/parliament?every=true"):
        page = client.get(path)
        assert "db waited for orders a trial slot" in text_of(page)
        assert page.text.count('class="edge ') == 1


def test_a_contested_ruling_is_reached_behind_any_number_of_others(room, client, monkeypatch):
    claims = tuple(Claim(incident=f"{name}-1", service=name, asked_at=0) for name in ("db", "orders"))
    motion = Motion(at=time.time(), limits=Limits(slots=1), claims=claims)
    with room.store.write() as session:
        rulings.append(session, "queue", motion, rule(motion))
    fill(room.store, 30)
    monkeypatch.setattr(lookups, "SEARCHED_RULINGS", 20)
    older = re.search(r'rel="next" href="([^"]+)"', client.get("/parliament").text)[1]
    assert "Ruling 1 " in text_of(client.get(html.unescape(older)))


def test_a_healthy_copy_is_not_shown_as_the_service(room, client):
    incident = room.open("the live failure")
    room.patrol(health(False, "the live failure"))
    room.note(incident, "applied", trial=1, fix="a fix", shadow=True)
    room.note(incident, "checked", trial=1, health=health())
    page = client.get(f"/incidents/{incident}").text
    assert "the live failure" in page.partition('id="checks"')[2].partition("</ul>")[0]


def test_a_soak_that_was_interrupted_is_not_shown_as_going_on(room, client):
    incident = room.open()
    room.note(incident, "applied", commit=True, fix="a fix")
    room.note(incident, "committed", status="verifying", fix="a fix", soak=60)
    assert "A fix Soaking" in text_of(client.get(f"/incidents/{incident}"))
    room.note(incident, "needs_attention", "needs attention: a revert failed", status="needs_attention")
    assert "A fix Cut short" in text_of(client.get(f"/incidents/{incident}"))


def test_trouble_with_a_model_or_a_notice_shows_and_does_not_hide_what_mayday_is_doing(room, client):
    incident = room.open()
    room.note(incident, "parliament", "waiting: every trial slot is taken", ruling="abc", verdict="queued")
    room.note(incident, "notice", "the notice has not reached the pager", delivered=False)

    def above_the_record():
        return text_of(client.get(f"/incidents/{incident}")).partition("The record")[0]

    assert "What Mayday is doing Waiting: every trial slot is taken" in above_the_record()
    assert "not reached the pager" in above_the_record()
    room.note(incident, "notice", "the notice reached the pager", delivered=True)
    room.note(incident, "model_failed", "no model answers ops", "broker")
    room.note(incident, "amendment", actor="broker", investigator="ops", tool="code_read", granted=False)
    page = above_the_record()
    assert "pager" not in page and "No model answers ops" in page and "Asked for code_read : denied" in page


def test_bad_addresses_get_a_page_that_says_why(room, client):
    here = f"/incidents/{room.open()}"
    for path, status in {
        "/incidents/absent": 404,
        f"{here}/events/9": 404,
        f"{here}/approvals/absent": 404,
        f"{here}/calls/%00": 404,
        f"{here}/fix.patch": 404,
        f"{here}/events/{10**30}": 422,
        f"{here}?step=0": 422,
        f"/parliament?before={10**30}": 422,
        f"/cases?q={'x' * 201}": 422,
    }.items():
        answer = client.get(path)
        assert (path, answer.status_code) == (path, status)
        assert "Go to the overview" in answer.text


lines = st.lists(st.sampled_from(["a", "a b", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "action x: y", "diff --git a/"]))


@given(lines, lines)
def test_every_changed_line_is_shown_under_its_own_file_and_number(old, new):
    def encoded(texts):
        return split_lines("".join(f"{text}\n" for text in texts).encode())

    body = b"".join(unified(encoded(old), encoded(new))).decode()
    files = diffs.parse("".join(f"--- a/row:{name}\n+++ b/row:{name}\n{body}" for name in ("one", "two")))
    assert [file.name for file in files] == ["row:one", "row:two"]
    for file in files:
        assert len(file.rows) == body.count("\n")
        assert len(old) - file.count("removed") + file.count("added") == len(new)
        for row in file.rows:
            assert row.kind == "gap" or row.text == (old if row.kind == "removed" else new)[row.number - 1]


def test_a_diff_names_each_kind_of_change_and_hides_no_character():
    mode, made, row, action = diffs.parse(
        "diff --git a/a b b/a b\nold mode 100600\nnew mode 100644\n"
        "diff --git a/new b/new\nnew file mode 100644\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+is \u202eadmin\n"
        "--- a/row:size\n+++ b/row:size\n@@ -1 +1 @@\n-size = ten;\n+size = 10;\naction restart: ./ctl restart\n"
    )
    assert (mode.name, made.name, row.name, action.name) == ("a b", "new", "row:size", "action restart")
    assert made.rows[-1].text == "is <U+202E>admin"
    assert [each.text[slice(*each.changed)] for each in row.rows[1:]] == ["ten", "10"]


def test_a_remedy_and_the_unwatched_files_of_a_rollback_stand_apart_from_the_diff():
    _, others, remedy, action = diffs.parse(
        f"{DIFF}The service will run without 'logo.svg'.\n"
        "remedy: make logs/\n  + logs/ (755)\n  action x: y\n  Mayday can undo this.\naction restart: ./ctl\n"
    )
    assert [row.text for row in others.rows] == ["The service will run without 'logo.svg'."]
    assert (remedy.label, remedy.undoable, action.undoable) == ("make logs/", True, None)
    assert [(row.kind, row.text) for row in remedy.rows] == [("added", "logs/ (755)"), ("remark", "action x: y")]
