"""What a model is shown: the brief, results and other investigators' evidence."""

import itertools
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.models.briefing import NO_BASELINE, briefing
from mayday.models.exhibits import Exhibit, evidence, unsourced
from mayday.models.results import shown
from mayday.rules.diagnosis.units import Unit, Units
from mayday.rules.health import CheckResult, Health
from mayday.rules.investigation.hypothesis import Brief
from mayday.rules.text.excerpts import around
from mayday.tools.monitor.logs import MOST_LOGS
from mayday.tools.monitor.patrols import patrol
from mayday.tools.reading.differences import snapshot_diff
from mayday.tools.reading.inspecting import config_read, log_search
from mayday.tools.reading.searching import file_search, similar_names
from mayday.tools.resources.errors import Refused
from tests.support.diagnoses import ASIDE, CAUSE, DATABASE_DOWN

MENU = [f"Menu entry {number}" for number in range(90)]
ERROR = "KeyError: no tax rate for NO"
DIFF = "diff --git a/tax.conf b/tax.conf\n--- a/tax.conf\n+++ b/tax.conf\n@@ -1 +1 @@\n-rate = 0.2\n+rate = {}\n"


def brief(detail="answers 500", **fields):
    health = Health(checks=(CheckResult(name="home", symptom="status", detail=detail),), at=0)
    return Brief(incident="i", service="shop", round=1, category="code", health=health, **fields)


@given(
    st.lists(st.sampled_from(["", "a b", "an error", "x" * 500, "word " * 90, "hint"]), max_size=40),
    st.integers(60, 900),
)
def test_an_excerpt_never_passes_its_limit(lines, limit):
    assert len(around("\n".join(lines), limit, ["hint"])) <= limit


@given(st.integers(0, len(MENU)), st.sampled_from(["\n", " "]), st.integers(400, 1500))
def test_a_pages_error_survives_wherever_it_stands(place, separator, room):
    page = separator.join([*MENU[:place], ERROR, *MENU[place:], "Copyright, the footer"])
    text = briefing(brief(f"answers 500\n{page}"), [], [], {}, room)
    assert "home: answers 500" in text and ERROR in " ".join(text.split()) and len(text) <= room


@pytest.mark.parametrize("separator", ["\n", ""])
@pytest.mark.parametrize("said", [ERROR, "Could not reach the tax office", '{"error": "no tax rate"}'])
@pytest.mark.parametrize("names", [range(60), ["".join(pair) for pair in itertools.permutations("abcdefgh", 2)]])
def test_a_pages_error_outweighs_its_styles(separator, said, names):
    styles = [f".error-{name} {{color: red}}" for name in names]
    markup = [f'<i class="error-{name}"></i>' for name in names]
    page = separator.join(["<style>", *styles, "</style>", f"<pre>{said}</pre>", *markup, *MENU])
    assert said in around(page, 700)


@pytest.mark.parametrize("margin", ["", "    | "])
@pytest.mark.parametrize("last", [ERROR, "sqlalchemy.exc.NoResultFound: No row was there", "StopIteration"])
def test_a_traceback_keeps_its_last_line(margin, last):
    lines = ["Traceback (most recent call last):"]
    for name in ("middleware/errors", "middleware/exceptions", "_exception_handler", "routing", "applications"):
        lines += [f'  File "/srv/shop/.venv/lib/python3.11/site-packages/starlette/{name}.py", line 62, in __call__']
        lines += [f"    await wrap_app_handling_exceptions(self.{name}, ServerError)(scope, receive, send)"]
    text = "\n".join(["ERROR: Exception in ASGI application", *(margin + line for line in [*lines, last]), *MENU])
    assert last in around(text, 600)


def test_a_repeated_error_does_not_crowd_out_another():
    retries = [f"TimeoutError: attempt {number} took too long" for number in range(100)]
    assert "disk is denied" in around("\n".join([*retries[:50], "the disk is denied", *retries[50:]]), 400)


def test_only_bookkeeping_is_left_out_of_a_result():
    units = Units(units=(Unit(name="shop.service", load="loaded", state="failed"),))
    assert "state: failed" in shown(units.model_dump(mode="json"))
    health = brief().health.model_copy(update={"state": "digest"})
    assert "digest" not in shown(health.model_dump(mode="json"))


def test_a_value_that_a_result_only_repeats_is_not_found(shop, open_site):
    site = open_site(shop.settings())

    def lacking(value, tool, **arguments):
        exhibit = Exhibit("code-1-1", tool.__name__, arguments, tool(site, **arguments).model_dump(mode="json"))
        return unsourced(DIFF.format(value), [exhibit], "")

    assert lacking("backends", similar_names, names=["backends"]) == ["backends"]
    assert lacking("backend", similar_names, names=["backends"]) == []
    assert lacking("backend", similar_names, names=["backend"]) == []
    assert lacking("4", config_read, path="conf/app.conf", line=4, count=1) == ["4"]
    assert lacking("4", file_search, text="timeout") == ["4"]
    assert lacking("30", file_search, text="30") == []
    foreign = Exhibit("ops-1-1", "wiki__search", {"words": "rate 0.3"}, {"text": "Nothing for 0.3. Try 0.25."})
    assert [unsourced(DIFF.format(rate), [foreign], "") for rate in ("0.3", "0.25")] == [["0.3"], []]


def test_a_failing_check_keeps_the_error_in_the_middle_of_its_page(shop, open_site, serve):
    pages = serve({"/": (500, "\n".join([*MENU, ERROR, *MENU]), {})})
    site = open_site(shop.settings(check=[{"name": "home", "url": f"{pages.url}/"}]))
    assert ERROR in site.health().checks[0].detail


def test_the_brief_carries_the_diagnosis_and_tells_no_change_from_no_knowledge():
    known = briefing(brief(diagnosis=DATABASE_DOWN), [], [], {}, 2000)
    assert f"dependency: {CAUSE}" in known and ASIDE in known and "No watched file or row has changed" in known
    cold = briefing(brief(diagnosis=DATABASE_DOWN.model_copy(update={"baseline": False})), [], [], {}, 2000)
    assert NO_BASELINE in cold and "has changed" not in cold


def test_no_healthy_generation_does_not_read_as_no_difference(shop, open_site):
    site = open_site(shop.settings(quiet=0))
    assert shown(snapshot_diff(site).model_dump(mode="json")) == NO_BASELINE
    assert patrol(site).recorded
    assert "differences: none" in shown(snapshot_diff(site).model_dump(mode="json"))


def test_a_search_ignores_case_unless_told_otherwise(shop, open_site):
    site = open_site(shop.settings())
    assert file_search(site, "BACKEND").hits and not file_search(site, "BACKEND", match_case=True).hits


def test_a_long_result_keeps_whole_entries_and_says_how_many_are_missing():
    text = shown({"entries": [{"text": f"entry {number} " + "x" * 200} for number in range(30)]})
    assert "entry 0 " in text and "[…]" not in text and "more did not fit" in text


def test_a_found_value_is_quoted_and_an_invented_one_is_named():
    runbook = "\n".join([*MENU[:40], "Norway charges 0.25 on goods.", *MENU[40:]])
    exhibits = [
        Exhibit(f"ops-1-{n}", "runbook_search", {}, {"text": runbook if n == 0 else "Other."}) for n in range(8)
    ]
    found = evidence(exhibits, 2000, DIFF.format("0.25"), "The rate is missing.")
    assert "Norway charges 0.25 on goods." in found and found.count("] runbook_search") == 8
    assert [unsourced(DIFF.format(rate), exhibits, "") for rate in ("0.25", "0.255", "125")] == [[], ["0.255"], ["125"]]


def test_logs_are_listed_chosen_by_name_and_tailed_newest_first(shop, open_site):
    shop.write("logs/stock-api.log", "started\nlistening on 81\n")
    shop.write("private.log", "not declared\n")
    shop.log("listening on 80")
    site = open_site(shop.settings())
    assert {"logs/stock-api.log": 24}.items() < {each.name: each.size for each in log_search(site).logs}.items()
    for name in ("logs/stock-api.log", "Stock-API", f"{shop.root}/logs/stock-api.log"):
        tail = log_search(site, log=name)
        assert ([each.text for each in tail.entries], tail.order) == (["listening on 81", "started"], "newest first")
    assert (
        len(log_search(site, "LISTENING").entries) == 2 and len(log_search(site, "listening", log="stock").entries) == 1
    )
    assert "logs: none" not in shown(tail.model_dump(mode="json"))
    with pytest.raises(Refused, match=r"there are: .*logs/stock-api\.log"):
        log_search(site, log="private.log")


def test_a_declared_log_can_be_read_however_many_were_written_since(shop, open_site):
    shop.write("logs/quiet.log", "listening on 81\n")
    os.utime(shop.root / "logs/quiet.log", (0, 0))
    for number in range(MOST_LOGS):
        shop.write(f"logs/busy-{number}.log", "listening on 80\n")
    site = open_site(shop.settings())
    assert [each.text for each in log_search(site, log="logs/quiet.log").entries] == ["listening on 81"]
    assert "logs/quiet.log" in [each.name for each in log_search(site).logs]
