"""The checks that read the logs: an error rate, repeats, and silence that proves nothing."""

import json
import time
from types import SimpleNamespace

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from mayday.rules.fixes.retesting import FailedPages, address_to_repeat
from mayday.tools.monitor.access_log import Request, request_in
from mayday.tools.monitor.checks import watching
from mayday.tools.monitor.patrols import patrol
from tests.support.tools import applied, drafted

RATE = {"error_rate": 0.2, "max_age": "1m"}
LOG = {"log": "KeyError", "max_age": "1m"}


def line(target, status, method="GET", agent="Firefox"):
    return f'10.0.0.1 - - [01/Jan/2026:00:00:00 +0000] "{method} {target} HTTP/1.1" {status} 12 "-" "{agent}"'


@pytest.fixture
def wait(monkeypatch):
    """Moves the watches' clock on."""
    skipped = []
    clock = SimpleNamespace(time=lambda: time.time() + sum(skipped), monotonic=time.monotonic)
    monkeypatch.setattr(watching, "time", clock)
    return skipped.append


@pytest.fixture
def watched(shop, open_site):
    def start(check, *others):
        checks = [{"name": "it", "timeout": "20s"} | check, *others]
        site = open_site(shop.settings(check=checks, quiet=0, settle=0))
        assert patrol(site).recorded

        def after(*lines):
            if lines:
                shop.log("\n".join(lines))
            return site.monitor.checks.run()[0]

        after.change = lambda: applied(site, drafted(site, {"path": "conf/app.conf", "old": "Corner", "new": "Nook"}))
        return after

    return start


@pytest.mark.parametrize(
    "logged",
    [
        '::1 - ann [01/Jan/2026:00:00:00 +0000] "GET /a?b=1 HTTP/1.1" 502 12',
        line("/a?b=1", 502),
        json.dumps({"request": {"method": "GET", "uri": "/a?b=1", "headers": {"User-Agent": ["x"]}}, "status": 502}),
        json.dumps({"request": "GET /a?b=1 HTTP/2.0", "status": "502"}),
        json.dumps({"RequestMethod": "GET", "RequestPath": "/a?b=1", "DownstreamStatus": 502}),
        json.dumps({"req": {"method": "GET", "url": "/a?b=1"}, "res": {"statusCode": 502}}),
        json.dumps({"log": line("/a?b=1", 502)}),
    ],
)
def test_each_format_of_access_log_is_read(logged):
    assert request_in(logged)[:3] == Request("GET", "/a?b=1", 502)[:3]


@seed(1)
@given(st.text() | st.text("/.%2eEf\\@:?#;shop").map("/shop/".__add__))
def test_no_logged_request_leaves_the_allowed_host_and_folder(target):
    request_in(target), request_in("{" + target)
    if url := address_to_repeat(target, ["http://127.0.0.1:1/shop/*"]):
        assert url.startswith("http://127.0.0.1:1/shop/") and ".." not in url and not url.partition("?")[2]


def test_a_page_that_failed_now_and_then_needs_a_run_of_passes():
    pages = FailedPages()
    for _ in range(10):
        pages.failed("/a"), pages.passed("/a")
    for _ in range(5):
        pages.passed("/a")
    assert pages.untested() == ["/a"]
    pages.passed("/a")
    assert pages.untested() == []


def test_the_rate_needs_enough_errors_and_leaves_out_maydays_own_requests(watched):
    after = watched(RATE)
    assert after(line("/orders/1", 500), line("/orders/2", 500), line("/gone", 404)).passed
    failing = after(line("/orders/3?card=1", 500), *[line("/", 200, agent="mayday")] * 50)
    assert failing.detail == "3 of 4 requests failed in the last 60 s: 500 for GET /orders/* (3)"
    assert after(*[line("/", 200)] * 50).passed


@pytest.mark.parametrize("check", [RATE, LOG])
def test_silence_is_untested_until_the_failing_page_is_asked_for(watched, wait, check):
    after = watched(check)
    assert not after("KeyError: 'total'", *[line("/orders/1", 500)] * 3).passed
    wait(61)
    quiet = after(line("/", 200), line("/orders/1", 404))
    assert quiet.passed and quiet.untested and "/orders/*" in quiet.detail
    tested = after(line("/orders/7", 200))
    assert tested.passed and not tested.untested


def test_silence_counts_in_the_end_and_at_once_where_no_page_is_known(watched, wait):
    after = watched(LOG)
    assert not after("KeyError in the nightly job, path=/var/spool", line("/", 200)).passed
    wait(61)
    assert after().passed and not after().untested
    assert not after("Internal Server Error: /orders/1\nTraceback (most recent call last):\n  x\nKeyError: 1").passed
    wait(61)
    assert after().untested
    wait(watching.UNTESTED_SECONDS)
    assert not after().untested


def test_a_worker_that_serves_no_page_is_never_untested(watched, wait):
    after = watched(LOG)
    assert not after("KeyError after GET /v1/rates").passed
    wait(61)
    assert after().passed and not after().untested


def test_a_url_check_of_the_failing_page_tests_it(watched, wait, serve):
    after = watched(LOG, {"name": "page", "url": serve({"/orders": "fine"}).url + "/orders", "timeout": "20s"})
    assert not after("KeyError on GET /orders").passed
    wait(61)
    assert after().passed and not after().untested


def test_a_steady_line_that_stops_at_a_change_needs_no_request(watched, wait):
    after = watched(LOG)
    for _ in range(5):
        wait(2)
        assert not after("KeyError on GET /orders", line("/", 200)).passed
    after.change()
    wait(61)
    assert after().passed and not after().untested


def test_a_failing_get_is_repeated_only_in_a_trial_and_only_where_allowed(watched, serve):
    asked, status = [], [500]
    pages = {path: lambda path=path: asked.append(path) or (status[0], "", {}) for path in ("/shop/a", "/shop/b", "/c")}
    after = watched(RATE | {"repeat": [serve(pages).url + "/shop/*"]})
    assert not after(*[line("/shop/a", 500)] * 20, line("/shop/b", 500, "POST"), line("/c", 500)).passed
    assert not after().passed and asked == []
    after.change()
    assert not after().passed and asked == ["/shop/a"]
    status[0] = 200
    healed = after()
    assert healed.passed and not healed.untested and asked == ["/shop/a"] * 2


def test_without_repeat_a_trial_asks_nothing_and_real_traffic_decides(watched):
    after = watched(RATE)
    assert not after(*[line("/a", 500)] * 5).passed
    after.change()
    assert not after().passed
    assert after(line("/a", 200)).passed
