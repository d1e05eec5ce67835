import signal
import threading
from pathlib import Path

import pytest

from tests.scenarios.crashes.chaos import repeated_events
from tests.support.api import events
from tests.support.apps.shop import CONF, UNJAM
from tests.support.processes import Process, mayday
from tests.support.waiting import until

HOLD = "{ : >run/held; while [ ! -e run/go ]; do sleep 0.02; done; }"
HOLD_THE_TRIAL = f"! grep -q 'backend = good' conf/app.conf || {HOLD}"
slow = pytest.mark.slow


def places(tmp_path):
    return "--config", tmp_path / "mayday.toml", "--state", tmp_path / "state"


def ends_well(up, shop, wanted):
    incident = up.await_status("resolved")
    assert (shop.files(), shop.error(), len(up.incidents()), repeated_events(incident)) == (wanted, None, 1, [])
    return incident


@pytest.mark.parametrize(
    ("write", "files_changed"),
    [pytest.param(1, 0, marks=slow), (2, 1), pytest.param(3, 2, marks=slow), pytest.param(4, 1, marks=slow)],
    ids=["after the journal entry", "between two files", "before the revert", "in the middle of the revert"],
)
def test_everything_is_killed_at_a_write(shop, mayday_up, tmp_path, closing, write, files_changed):
    # Four more edits make the first trial one of the whole fix, which spans both files.
    shop.write("app/view.txt", "render ok\n" + "a = 1\n" * 4)
    tripwire = {"PYTHONPATH": str(Path(__file__).with_name("tripwire")), "TRIPWIRE_WRITE": str(write)}
    up = mayday_up(shop.settings({"code": "auto"}, logs=None), **tripwire, TRIPWIRE_ROOT=str(shop.root))
    up.post("/api/services/shop/pause")
    shop.edit("app/view.txt", "a = 1", "a = 2")
    wanted = shop.files()
    shop.break_config()
    broken = shop.files()
    up.post("/api/services/shop/resume")
    until(lambda: up.process.poll() is not None, "the kill")
    assert sum(shop.files()[path] != broken[path] for path in broken) == files_changed

    alone = closing(Process(tmp_path / "mcp.log", "mcp", *places(tmp_path), embedded=True))
    until(lambda: "reverted" in alone.output(), "the journal's replay")
    assert shop.files() == broken
    alone.close()
    up.start()
    ends_well(up, shop, wanted)


@slow
@pytest.mark.parametrize("victim", ["mcp", "worker"])
def test_a_kill_during_the_reload(shop, mayday_up, victim):
    up, wanted = mayday_up(shop.settings()), shop.files()
    up.post("/api/services/shop/pause")
    shop.break_config()
    shop.before("reload", HOLD_THE_TRIAL)
    up.post("/api/services/shop/resume")
    until((shop.root / "run/held").exists, "the trial's reload")
    up.child(victim).kill()
    until(lambda: "starting it again" in up.output(), "the supervisor")
    shop.write("run/go", "")
    ends_well(up, shop, wanted)


@slow
def test_a_soak_that_was_not_watched_to_its_end_does_not_resolve(shop, mayday_up):
    up = mayday_up(shop.settings({"soak": "1h"}))
    shop.break_config()
    broken = shop.files()
    up.await_status("verifying")
    up.kill()
    assert shop.read("conf/app.conf") == CONF
    shop.outage()
    up.start()
    assert not events(up.await_event("rolled_back"), "resolved")
    assert shop.files() == broken


@slow
def test_an_action_that_was_cut_short_is_never_run_again(shop, mayday_up):
    up = mayday_up(shop.settings(action=[UNJAM]))
    shop.before("unjam", f"{HOLD}; exit 1")
    shop.jam()
    until((shop.root / "run/held").exists, "the action")
    up.kill()
    shop.write("run/go", "")
    up.start()
    assert "outcome is unknown" in up.await_status("needs_attention")["reason"]
    up.answer(up.incident(), "reinvestigate")
    up.await_status("inconclusive")
    assert shop.runs("unjam") == 1


@slow
def test_an_approval_waits_through_a_stop_and_a_kill(shop, mayday_up):
    up, wanted = mayday_up(shop.settings()), shop.files()
    shop.break_code()
    incident = up.await_approval()
    children = [up.child(word) for word in ("worker", "mcp", "web", "start-dev")]
    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(60) == 0
    assert not any(child.is_running() for child in children)
    for _ in range(2):
        up.kill()
        up.start()
        up.await_patrols(2)
    assert up.decide(incident).status_code == 202
    ends_well(up, shop, wanted)


@slow
def test_the_children_do_not_outlive_a_killed_supervisor(shop, mayday_up):
    up = mayday_up(shop.settings())
    children = [up.child(word) for word in ("worker", "mcp", "web", "start-dev")]
    up.process.kill()
    up.process.wait()
    until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), "them to end")


@slow
def test_a_frozen_worker_that_wakes_after_its_retry_cannot_write(shop, mayday_up, tmp_path, closing, monkeypatch):
    up, wanted = mayday_up(shop.settings(check=[{"name": "home", "url": shop.url, "timeout": "5m"}])), shop.files()
    shop.break_code()
    incident, broken = up.await_approval(), shop.files()
    asked, answer, error = [], threading.Event(), shop.error
    monkeypatch.setattr(shop, "error", lambda: (asked.append(1), answer.wait(), error())[-1])
    up.decide(incident)
    until(lambda: len(asked) >= 2, "a patrol, and the commit's last look before it writes")
    (frozen := up.child("worker")).suspend()
    answer.set()
    other = closing(Process(tmp_path / "other.log", "worker", *places(tmp_path), "--no-tool-server", embedded=True))
    ended = ends_well(up, shop, wanted)
    up.post("/api/services/shop/pause")
    shop.break_code()  # the very content that the frozen attempt expects
    other.close()
    frozen.resume()
    up.await_patrols(10)
    assert (shop.files(), up.incident()["events"][: len(ended["events"])]) == (broken, ended["events"])
    assert len(events(up.incident(), "applied")) == len(events(ended, "applied"))


@pytest.mark.slow
def test_with_temporal_down_the_lease_reverts_the_trial_and_undo_works(shop, mayday_up, tmp_path):
    checks = [{"name": "home", "url": shop.url, "timeout": "3s"}]
    up = mayday_up(shop.settings({"soak": "1h"}, lease="1s", check=checks))
    up.post("/api/services/shop/pause")
    shop.break_config()
    broken, temporal = shop.files(), up.child("start-dev")
    shop.before("reload", HOLD_THE_TRIAL)
    up.post("/api/services/shop/resume")
    until((shop.root / "run/held").exists, "the trial's reload")
    temporal.suspend()
    shop.write("run/go", "")
    until(lambda: shop.files() == broken and shop.error(), "the lease")
    temporal.resume()
    up.await_status("verifying")
    temporal.suspend()
    assert "reverted restore conf/app.conf:3" in mayday("undo", *places(tmp_path)).stdout
    assert shop.files() == broken
    temporal.resume()
