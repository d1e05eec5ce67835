import os
import socket
import threading
import time

import pytest

from mayday.tools.monitor.checks import running, tcp
from mayday.tools.monitor.checks.reading import Reading
from tests.support.apps.shop import SECRET, UNJAM, write_toml
from tests.support.ports import free_port
from tests.support.waiting import until


@pytest.fixture
def checked(shop, open_site):
    def start(keys=None, **check):
        site = open_site(shop.settings(check=[{"name": "it", "timeout": "20s"} | check], **keys or {}))
        return lambda: site.health().checks[0]

    return start


def test_a_url_is_judged_by_status_content_and_latency(checked, serve):
    latin = b'<meta charset="iso-8859-1">Caf\xe9'
    site = serve({"/": latin, "/moved": (302, "", {"Location": "/"}), "/slow": lambda: time.sleep(0.2) or "late"})
    assert checked(url=site.url, contains="Café", headers={"user-agent": "probe"})().passed
    assert site.last_headers.get_all("User-Agent") == ["probe"]
    assert checked(url=site.url, contains="Tea")().symptom == "content"
    assert checked(url=f"{site.url}/moved")().symptom == "status"
    assert checked(url=f"{site.url}/moved", status=302)().passed
    assert checked(url=f"{site.url}/slow", max_latency="100ms")().symptom == "slow"
    assert checked(url=f"{site.url}/slow", max_latency="19s")().passed
    assert checked(url=f"{site.url}/slow", timeout="50ms")().symptom == "timeout"
    assert checked(url=f"http://127.0.0.1:{free_port()}")().symptom == "down"


def test_a_port_and_a_command(checked):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        run = checked(tcp=f"127.0.0.1:{listener.getsockname()[1]}")
        assert run().passed
    assert run().symptom == "down"
    assert checked(command=["cat", "conf/app.conf"], contains="Corner")().passed
    failed = checked(command=["sh", "-c", "cat conf/app.conf; exit 3"])()
    assert failed.detail.startswith("exit 3") and SECRET not in failed.detail
    assert checked(command=["sleep", 60], timeout="50ms")().symptom == "timeout"


def test_a_file_must_be_there_young_and_large_enough(shop, checked):
    run = checked(file="backups/*.sql", max_age="1h", min_size=5)
    assert "no file matches" in run().detail
    os.utime(shop.write("backups/old.sql", "a whole dump"), (0, time.time() - 7200))
    shop.write("backups/empty.sql", "")
    (shop.root / "backups/pruned.sql").symlink_to("gone")
    assert run().symptom == "stale" and "over the limit of 3600 s" in run().detail
    shop.write("backups/new.sql", "a whole dump")
    assert run().passed


def test_a_log_pattern_counts_only_lines_written_since_the_first_look(shop, checked):
    shop.log("dump failed: last year")
    run = checked(log="^dump failed", max_age="1h")
    assert run().passed
    with (shop.root / "logs/app.log").open("ab", buffering=0) as log:
        log.write(b"dump fai")
        assert run().passed
        log.write(b"led: caf\xe9\r\n")
    assert run().detail == run().detail == "the log says: dump failed: café"


@pytest.mark.parametrize("rotation", ["rename", "copy"])
@pytest.mark.parametrize("just_before", ["all is well", "dump failed"])
def test_a_rotation_neither_repeats_an_old_line_nor_hides_a_new_one(shop, checked, rotation, just_before):
    shop.log("dump failed: last year")
    run = checked(log="dump failed", max_age="1h")
    assert run().passed
    shop.log(just_before)
    if rotation == "rename":
        (shop.root / "logs/app.log").rename(shop.root / "logs/app.log.1")
    else:
        shop.write("logs/app.log.1", shop.read("logs/app.log"))
    shop.write("logs/app.log", "begun\n")
    assert run().passed == (just_before == "all is well")


def test_a_log_pattern_follows_a_commands_window(shop, checked):
    shop.log("dump failed\nstart\ndone")
    run = checked({"logs": [{"command": ["tail", "-n", "4", "logs/app.log"]}]}, log="failed", max_age="1h")
    assert run().passed and run().passed
    shop.log("start\ndone")
    assert run().passed
    shop.log("dump failed\ndone")
    assert not run().passed


def test_a_job_that_never_pinged_gets_no_new_grace_at_a_restart(checked):
    assert checked(ping=True, max_age="1h")().passed
    time.sleep(0.06)
    assert checked(ping=True, max_age="50ms")().symptom == "stale"


def test_mayday_check_exits_by_what_is_not_advisory(shop, terminal, tmp_path):
    more = [{"name": "disk", "command": ["false"], "advisory": True}, {"name": "job", "ping": True, "max_age": 1}]
    write_toml(tmp_path / "mayday.toml", [shop.settings(check=shop.settings()["check"] + more)])
    said = terminal("check")
    assert said.code == 0 and [line.split()[0] for line in said.text.splitlines()] == ["pass", "warn", "skip"]
    shop.outage()
    assert terminal("check").code == 1


@pytest.mark.parametrize(
    ("headers", "framable"),
    [
        ({}, True),
        ({"X-Frame-Options": "DENY"}, False),
        ({"x-frame-options": "SameOrigin"}, False),
        ({"Content-Security-Policy": "default-src *; frame-ancestors 'self'"}, False),
        ({"Content-Security-Policy": "frame-ancestors *", "X-Frame-Options": "DENY"}, True),
    ],
)
def test_a_page_that_forbids_a_frame_is_noted_whether_it_passes_or_not(checked, serve, headers, framable):
    site = serve({"/": (200, "", headers), "/broken": (500, "", headers)})
    assert [checked(url=site.url + path)().framable for path in ("", "/broken")] == [framable] * 2


def test_a_check_that_outlasts_its_deadline_is_not_started_again_until_it_ends(checked, monkeypatch):
    answers, asked = threading.Event(), []
    monkeypatch.setattr(running, "SLACK_SECONDS", 0)
    run, neighbour = checked(tcp="127.0.0.1:1", timeout="50ms"), checked(command=["true"])
    monkeypatch.setattr(tcp, "ask", lambda check: (asked.append(check), answers.wait(), Reading("ok"))[-1])
    assert {run().symptom for _ in range(10)} == {"timeout"}
    assert len(asked) == 1 and neighbour().passed
    answers.set()
    until(lambda: run().passed)


@pytest.mark.parametrize("check", [{"log": '" 500 '}, {"error_rate": 0.2}])
def test_a_failing_log_check_outlasts_an_edit_and_a_restart(shop, open_site, check):
    def settings(**keys):
        return shop.settings(check=[{"name": "it", "max_age": "1h", "timeout": "20s"} | check], **keys)

    site = open_site(settings())
    assert site.health().healthy
    site.configure(site.service.model_copy(update={"impact": 3}))
    shop.log("\n".join(['::1 - - [01/Jan/2026:00:00:00 +0000] "GET /a HTTP/1.1" 500 12'] * 9))
    assert (failing := site.health()).failing
    site.configure(site.service.model_copy(update={"impact": 4}))
    assert site.health().summary == open_site(settings(impact=5)).health().summary == failing.summary


def test_a_log_command_that_fails_fails_its_check_and_repeats_no_old_line(shop, checked):
    shop.log("dump failed: last year")
    run = checked({"logs": [{"command": ["grep", "dump", "logs/app.log"]}]}, log="failed", max_age="1h")
    assert run().passed
    (shop.root / "logs").rename(shop.root / "away")
    assert run().symptom == "unread" and "No such file" in run().detail
    (shop.root / "away").rename(shop.root / "logs")
    assert run().passed
    shop.write("logs/app.log", "grep finds nothing here, and exits 1")
    assert run().passed


@pytest.mark.slow
def test_a_log_that_cannot_be_read_is_told_to_a_person_and_restarts_nothing(shop, run_mayday):
    checks = [*shop.settings()["check"], {"name": "quiet", "log": "failed", "max_age": "1h", "timeout": "20s"}]
    mayday = run_mayday(shop.settings(logs=[{"command": ["cat", "logs/app.log"]}], check=checks, action=[UNJAM]))
    reloads = shop.runs("reload")
    (shop.root / "logs/app.log").unlink()
    assert "cannot read the log `cat logs/app.log`" in mayday.await_status("inconclusive")["reason"]
    assert (shop.runs("reload"), shop.runs("unjam")) == (reloads, 0)
    shop.log("started")
    mayday.await_status("recovered")
