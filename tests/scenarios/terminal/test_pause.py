from datetime import timedelta

import psutil
import pytest

from mayday.store import holds, services
from mayday.store.holds import Hold
from mayday.store.tables import now
from tests.support.api import events
from tests.support.processes import Process
from tests.support.waiting import until


def row(store):
    return services.get(store, "shop")


def test_nothing_is_changed_until_a_resume(shop, run_mayday, terminal):
    mayday = run_mayday(shop.settings())
    assert terminal("pause", "--for", "1h", "--by", "on-call", "--json").json["paused"] == ["shop"]
    shop.break_config()
    until(lambda: "FAIL home" in terminal("status").text)
    assert "paused by on-call until 2" in terminal("status").text
    assert not mayday.incidents()
    assert terminal("resume", "--json").json["resumed"] == ["shop"]
    mayday.await_status("resolved")


@pytest.mark.slow
def test_a_deploy_starts_only_when_the_trial_in_flight_is_undone(shop, run_mayday, places, tmp_path, closing):
    mayday = run_mayday(shop.settings(policy={"action": "never"}, lease="2m", reload_timeout="3m"))
    shop.before("reload", "! grep -q good conf/app.conf || { : >run/trial; until [ -e run/go ]; do sleep .05; done; }")
    shop.break_config()
    until((shop.root / "run/trial").exists)
    script = "cp conf/app.conf run/seen; exit 7"
    deploy = closing(Process(tmp_path / "log", "pause", *places, "--", "sh", "-c", script, cwd=shop.root))
    until(lambda: "waiting for a trial on shop" in deploy.output(), deploy.output)
    assert not shop.read("run/seen")
    shop.write("run/go", "")
    assert deploy.process.wait(90) == 7
    assert "backend = elsewhere" in shop.read("run/seen")
    assert events(mayday.await_status("resolved"), "reverted")


@pytest.fixture
def deploying(record, places, tmp_path, closing):
    script = "trap 'exit 3' TERM; : >started; while :; do sleep .05; done"
    deploy = closing(
        Process(tmp_path / "log", "pause", *places, "--lease", "2s", "--", "sh", "-c", script, cwd=tmp_path)
    )
    until((tmp_path / "started").exists, deploy.output)
    return deploy


@pytest.mark.slow
def test_the_pause_is_renewed_and_lapses_after_kill_9(record, deploying):
    store, _ = record
    first = row(store).paused_until
    until(lambda: row(store).paused_until > first + timedelta(seconds=0.5))
    deploying.kill()
    until(lambda: not row(store).paused)


@pytest.mark.slow
def test_sigterm_reaches_the_command_and_ends_the_pause(record, deploying):
    until(lambda: psutil.Process(deploying.process.pid).children())
    deploying.process.terminate()
    assert deploying.process.wait(60) == 3
    assert row(record[0]).paused_until is None


@pytest.mark.parametrize("length", [timedelta(seconds=100), timedelta(hours=1)])
@pytest.mark.parametrize("person_first", [True, False])
def test_a_persons_pause_outlasts_the_command(record, length, person_first):
    store, _ = record
    hold, end = Hold(store, "shop", "deploy", 600), now() + length
    steps = [lambda: holds.pause(store, "shop", "on-call", end), hold.renew]
    for step in [*(steps if person_first else steps[::-1]), hold.renew, hold.release]:
        step()
    assert row(store).paused_by == "on-call" and abs(row(store).paused_until - end) < timedelta(seconds=30)


@pytest.mark.parametrize("first_out", [0, 1])
def test_of_two_deploys_the_last_to_end_lifts_the_pause(record, first_out):
    store, _ = record
    both = [Hold(store, "shop", "deploy", 600) for _ in range(2)]
    for hold in both * 2:
        hold.renew()
    both.pop(first_out).release()
    assert row(store).paused
    both[0].release()
    assert not row(store).paused


def test_a_resume_ends_a_persons_pause_but_not_a_deploys(record, terminal):
    store, _ = record
    holds.pause(store, "shop", "on-call", holds.FOREVER)
    hold = Hold(store, "shop", "deploy", 600)
    hold.renew()
    assert "stays paused until this ends: deploy" in terminal("resume").text
    hold.release()
    assert not row(store).paused
