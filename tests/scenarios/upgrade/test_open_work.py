"""Work that a released Mayday left open must go on under today's code. The release itself is run, from git."""

import io
import subprocess
import tarfile

import pytest

from tests.support import PROJECT
from tests.support.api import events
from tests.support.apps.several import ended, hold_in_reload, incident_of, let_go
from tests.support.apps.shop import CONF, Shop, write_toml
from tests.support.processes import Up

RELEASES = ["6c01594"]  # one commit for each format that has been released


@pytest.fixture(params=RELEASES)
def release(request, tmp_path):
    packed = subprocess.run(["git", "archive", request.param], cwd=PROJECT, capture_output=True)
    if packed.returncode:
        pytest.skip(f"this checkout has no git history back to the release {request.param}")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    return tmp_path / "release"


@pytest.mark.slow
def test_an_approval_a_trial_and_a_watch_go_on_after_the_upgrade(release, tmp_path, closing):
    waiting, trialling, watched = shops = [closing(Shop(tmp_path / name, name)) for name in ("a", "b", "c")]
    config = write_toml(tmp_path / "mayday.toml", [shop.settings({"action": "never"}) for shop in shops])
    arguments = ("up", "--config", config, "--state", tmp_path / "state")
    old = closing(Up(tmp_path / "old.log", *arguments, embedded=True, PYTHONPATH=str(release)))
    old.await_patrol()
    assert old.child("worker").environ()["PYTHONPATH"] == str(release)
    waiting.break_code()
    asked = incident_of(old, waiting, lambda incident: incident["approval"])
    hold_in_reload(old, trialling)
    assert trialling.read("conf/app.conf") == CONF  # the trial's fix is in place
    old.kill()

    new = closing(Up(tmp_path / "new.log", *arguments, embedded=True))
    let_go(trialling)
    ended(new, trialling, "resolved")
    assert (trialling.read("conf/app.conf"), trialling.error()) == (CONF, None)

    assert incident_of(new, waiting)["approval"] == asked["approval"]
    assert new.decide(asked).status_code == 202
    assert len(events(ended(new, waiting, "resolved"), "approval_requested")) == 1
    assert waiting.error() is None

    new.await_patrol(watched.name)
    watched.break_config()
    ended(new, watched, "resolved")
    assert len(new.incidents()) == 3
    assert "Nondeterminism" not in new.output()
