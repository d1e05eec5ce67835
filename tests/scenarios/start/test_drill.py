import psutil
import pytest

from mayday.onboarding.drill import breaks, sabotage
from tests.support.api import events
from tests.support.apps.shop import CONF
from tests.support.processes import Process
from tests.support.waiting import until

BROKEN = "backend = good-mayday-drill"


@pytest.fixture
def drill(places, tmp_path, closing):
    return lambda *words: closing(Process(tmp_path / "drill.log", "drill", *places, "--yes", *words))


def test_it_explains_why_it_will_not_start_and_asks_before_it_does(shop, run_mayday, terminal):
    mayday = run_mayday(shop.settings(policy={"config": "never"}))
    before = shop.files()
    assert "observe-only" in terminal("drill", "--yes").text
    mayday.config_path.write_text(mayday.config_path.read_text().replace('"config" = "never"', '"config" = "auto"'))
    declined = terminal("drill", input="n\n")
    assert declined.code == 1 and f"+{BROKEN}" in declined.text
    assert "does not set a key" in terminal("drill", "--at", "conf/app.conf:5", "--yes").text  # the password
    assert "not one of the service's config files" in terminal("drill", "--at", "app/view.txt:2", "--yes").text
    terminal("pause")
    assert "has paused it" in terminal("drill", "--yes").text
    assert shop.files() == before and shop.runs("reload") == 1


def test_it_needs_a_running_mayday(shop, record, open_site, terminal):
    open_site(shop.settings())
    said = terminal("drill", "--yes")
    assert said.code == 2 and "start `mayday up`" in said.text


def test_risky_secret_and_protected_values_are_left_alone(shop, open_site):
    risky = "data_dir = conf\nlog_file = logs/app.log\nsite = shop.example.org\nupstream = 127.0.0.1:9\nverify = on\n"
    shop.write("conf/app.conf", f"{CONF}{risky}# views = app\nviews = app\napi = http://127.0.0.1:9\n")
    site = open_site(shop.settings(policy={"protect": ["backend"]}))
    assert [each.new for each in breaks.likeliest(site)] == [
        "views = app-mayday-drill",
        "api = http://127.0.0.1:9/mayday-drill/",
        "timeout = 30-mayday-drill",
    ]


@pytest.mark.slow
def test_after_kill_9_the_value_is_put_back_and_a_persons_edit_stays(shop, run_mayday, drill):
    mayday = run_mayday(shop.settings(policy={"config": "approve"}))
    running = drill()
    mayday.await_approval()
    shop.edit("conf/app.conf", "timeout = 30", "timeout = 45")
    assert BROKEN in shop.read("conf/app.conf")
    running.kill()
    until(lambda: "That edit is kept" in running.output(), running.output)
    mayday.await_status("recovered")
    assert shop.read("conf/app.conf") == CONF.replace("timeout = 30", "timeout = 45")
    assert not mayday.services()["shop"]["paused"]


@pytest.mark.slow
def test_a_kill_during_a_trial_does_not_let_its_revert_bring_the_break_back(shop, run_mayday, drill):
    mayday = run_mayday(shop.settings(policy={"config": "approve", "action": "never"}, reload_timeout="3m"))
    shop.before("reload", "grep -q drill conf/app.conf || { : >run/trial; until [ -e run/go ]; do sleep .05; done; }")
    running = drill()
    until((shop.root / "run/trial").exists, running.output)
    running.kill()
    until(lambda: "waiting for a trial" in running.output(), running.output)
    shop.write("run/go", "")
    assert events(mayday.await_status("recovered"), "reverted")
    assert shop.read("conf/app.conf") == CONF


@pytest.mark.slow
def test_if_its_guardian_dies_too_doctor_tells_and_restore_puts_it_back(shop, run_mayday, drill, terminal):
    mayday = run_mayday(shop.settings(policy={"config": "approve"}))
    running = drill()
    mayday.await_approval()
    (guardian,) = psutil.Process(running.process.pid).children()
    guardian.kill()
    running.kill()
    assert "mayday drill --restore" in terminal("doctor").text
    until(lambda: terminal("drill", "--restore").code == 0)
    assert shop.read("conf/app.conf") == CONF and shop.error() is None and not sabotage.unfinished(mayday.state)


@pytest.mark.slow
def test_a_break_that_no_check_notices_is_put_back_and_reported(shop, run_mayday, drill):
    mayday = run_mayday(shop.settings())
    running = drill("--at", "conf/app.conf:6", "--value", "0")
    assert running.process.wait(120) == 1 and "No check failed" in running.output()
    assert shop.read("conf/app.conf") == shop.read("run/loaded") == CONF
    assert not mayday.incidents()
