import re

import pytest

from tests.support.api import events, verdicts
from tests.support.apps.shop import CONF, UNJAM


def test_a_bad_line_is_undone_and_the_edit_on_the_next_line_survives(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.edit("conf/app.conf", "backend = good\ntimeout = 30", "backend = elsewhere\ntimeout = 45")
    shop.reload()
    incident = mayday.await_status("resolved")
    assert shop.read("conf/app.conf") == CONF.replace("timeout = 30", "timeout = 45")
    assert verdicts(incident) == ["proven"]  # the error names the line, so no reload is tried first
    assert shop.error() is None


def test_a_settings_row_is_put_back_and_other_rows_stay(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.sql("update settings set value = value || '!'")
    mayday.await_status("resolved")
    assert dict(shop.sql("select * from settings")) == {"page_size": "20", "banner": "Hello!"}


@pytest.mark.slow
def test_two_faults_at_once_are_both_undone_and_the_next_time_in_one_trial(shop, run_mayday):
    mayday = run_mayday(shop.settings(policy={"code": "auto"}))
    for number, (old, new) in enumerate([("workers = 2", "workers = 4"), ("workers = 4", "workers = 8")], 1):
        mayday.post("/api/services/shop/pause")
        shop.edit("conf/app.conf", old, new)
        wanted = shop.files()
        shop.break_code()
        shop.break_config()
        mayday.post("/api/services/shop/resume")
        incident = mayday.await_status("resolved", number=number)
        assert shop.files() == wanted
        mayday.await_patrol()
    assert verdicts(incident) == ["proven"]


@pytest.mark.slow
def test_an_edit_older_than_the_last_healthy_patrol_is_found(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.edit("conf/app.conf", "backend = good", "backend = elsewhere")
    mayday.await_patrol()
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")
    mayday.await_patrol()
    shop.reload()
    mayday.await_status("resolved")
    assert shop.read("conf/app.conf") == CONF.replace("workers = 2", "workers = 4")


def test_a_reload_that_heals_is_the_fix(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.edit("run/loaded", "good", "lost")
    assert events(mayday.await_status("resolved"), "kept")[0]["data"]["fix"] == "reload only"


def test_the_action_that_fits_runs_once_and_one_that_does_not_fit_never(shop, run_mayday):
    wipe = {"name": "wipe", "description": "Delete every order.", "command": ["./ctl", "wipe"]}
    mayday = run_mayday(shop.settings(action=[wipe, UNJAM]))
    shop.jam()
    mayday.await_status("resolved")
    assert (shop.runs("unjam"), shop.runs("wipe")) == (1, 0)


def test_an_action_with_an_undo_is_proven_first(shop, run_mayday):
    mayday = run_mayday(shop.settings(action=[UNJAM | {"undo": ["./ctl", "jam"]}]))
    shop.jam()
    assert "proven" in verdicts(mayday.await_status("resolved"))
    assert (shop.runs("unjam"), shop.runs("jam")) == (2, 1)


def test_a_known_fault_takes_one_trial_and_trust_grows(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.break_config()
    mayday.await_status("resolved")
    mayday.await_patrol()
    shop.edit("conf/app.conf", "# The shop.\n", "# The shop,\n# with its lines moved.\n")
    shop.break_config()
    again = mayday.await_status("resolved", number=2)
    assert verdicts(again) == ["proven"]
    assert {event["data"]["investigator"] for event in events(again, "trust")} == {"changes", "recall"}
    assert all(event["data"]["after"] > event["data"]["before"] for event in events(again, "trust"))
    assert "lines moved" in shop.read("conf/app.conf")


@pytest.mark.slow
def test_one_bad_line_among_64_takes_at_most_ten_trials(shop, run_mayday):
    many = "".join(f"option{number} = a\n" for number in range(64))
    shop.write("conf/many.conf", many)
    shop.before("reload", "! grep -q 'option41 = b' conf/many.conf || { : >run/outage; exit; }; rm -f run/outage")
    mayday = run_mayday(shop.settings())
    shop.edit("conf/many.conf", "= a", "= b")
    shop.reload()
    assert len(verdicts(mayday.await_status("resolved"))) <= 10
    assert re.findall(r"(\w+) = a", shop.read("conf/many.conf")) == ["option41"]


def test_an_action_heals_a_process_too_hung_to_reload(shop, run_mayday):
    shop.before("reload", "[ ! -e run/jammed ]")
    mayday = run_mayday(shop.settings(action=[UNJAM]))
    shop.jam()
    assert events(mayday.await_status("resolved"), "kept")[0]["data"]["fix"] == "run unjam"


@pytest.mark.slow
def test_a_process_that_died_on_a_bad_line_is_started_where_its_reload_cannot(shop, run_mayday):
    shop.before("reload", "[ -e run/pid ]")
    shop.before("start", "! grep -Hn '!!' conf/app.conf && : >run/pid")
    shop.write("run/pid", "")
    alive = {"name": "alive", "command": ["sh", "-c", "[ -e run/pid ] || { echo connection refused; exit 1; }"]}
    start = {"name": "start", "description": "Start the shop when it is down.", "command": ["./ctl", "start"]}
    mayday = run_mayday(shop.settings(check=[alive], action=[start]))
    shop.edit("conf/app.conf", "Corner Shop\nbackend = good", "Our Shop\nbackend !! good")
    (shop.root / "run/pid").unlink()
    mayday.await_status("resolved")
    assert shop.read("conf/app.conf") == CONF.replace("Corner Shop", "Our Shop")


@pytest.mark.parametrize("action", ["auto", "ask-first"])
@pytest.mark.slow
def test_a_process_that_refuses_the_files_only_in_its_log_has_not_recovered(shop, run_mayday, action):
    # Like a reload by signal: a running process logs the error and serves on, and the script exits 0.
    script = shop.read("ctl").replace(
        'echo "syntax error"; exit 1;', "[ -s run/loaded ] || exit 1; echo 'ERROR in app.conf' >>logs/app.log; exit 0;"
    )
    shop.write("ctl", script)
    mayday = run_mayday(shop.settings(policy={"action": action}))
    shop.edit("conf/app.conf", "workers = 2", "workers !! 2")
    shop.write("run/loaded", "")
    assert verdicts(mayday.await_status("resolved"))[-1] == "proven"
    assert shop.read("conf/app.conf") == CONF
