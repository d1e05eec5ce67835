import errno
import os
import shlex

import pytest

from mayday.tools.resources.files import writer
from tests.support.api import events
from tests.support.apps.shop import CONF
from tests.support.processes import mayday as command
from tests.support.waiting import until

IN_TRIAL = "grep -q 'backend = good' conf/app.conf"


def recover(incident):
    """Runs the very command that the incident gives."""
    words = shlex.split(incident["reason"].rpartition("run: ")[2])
    assert words[:2] == ["mayday", "undo"]
    return command(*words[1:])


@pytest.mark.parametrize("sabotage", ["exit 1", "sleep 600"], ids=["fails", "hangs"])
@pytest.mark.slow
def test_a_reload_that_breaks_after_a_revert(shop, run_mayday, sabotage):
    mayday = run_mayday(shop.settings(reload_timeout="3s", logs=None))
    mayday.post("/api/services/shop/pause")
    shop.edit("conf/app.conf", "workers = 2", "workers = 4")  # among unnamed edits, the reload alone is tried first
    shop.write("run/armed", "")
    shop.before(
        "reload", f"if {IN_TRIAL}; then mv run/armed run/broken; elif [ -e run/broken ]; then {sabotage}; fi; true"
    )
    shop.break_config()
    mayday.post("/api/services/shop/resume")
    broken = shop.files()
    incident = mayday.await_status("needs_attention")
    assert "./ctl reload" in incident["reason"]
    assert shop.files() == broken
    (shop.root / "run/broken").unlink()
    assert recover(incident).returncode == 0
    assert mayday.incident()["status"] == "needs_attention"
    mayday.answer(incident, "reinvestigate")
    mayday.await_status("resolved")


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS], ids=["full disk", "read-only folder"])
@pytest.mark.slow
def test_a_revert_that_cannot_write(shop, run_mayday, monkeypatch, number):
    """The kernel's refusal is played here; tests/scenarios/crashes has it for real, where mounting is allowed."""
    overwrite = writer._overwrite

    def refusing(path, data, *rest):
        if b"elsewhere" in data and not (shop.root / "run/mended").exists():
            raise OSError(number, os.strerror(number))
        return overwrite(path, data, *rest)

    monkeypatch.setattr(writer, "_overwrite", refusing)
    mayday = run_mayday(shop.settings())
    shop.break_config()
    broken = shop.files()
    incident = mayday.await_status("needs_attention")
    assert os.strerror(number) in incident["reason"]
    assert recover(incident).returncode == 1
    shop.write("run/mended", "")
    until(lambda: shop.files() == broken, "Mayday's own retry")
    assert recover(incident).returncode == 0
    mayday.answer(incident, "dismiss")
    mayday.await_status("dismissed")


def test_an_edit_during_a_trial_voids_it_and_survives(shop, run_mayday):
    mayday = run_mayday(shop.settings())
    shop.before("reload", f"! {IN_TRIAL} || sed -i 's/workers = 2/workers = 7/' conf/app.conf")
    shop.break_config()
    incident = mayday.await_status("resolved")
    assert events(incident, "reverted")[0]["data"]["edited"] == ["conf/app.conf"]
    assert shop.read("conf/app.conf") == CONF.replace("workers = 2", "workers = 7")


@pytest.mark.slow
def test_a_file_that_every_reload_rewrites_does_not_stop_the_healing(shop, run_mayday):
    shop.before("reload", "wc -l <run/ctl.log >conf/stamp")
    shop.reload()
    mayday = run_mayday(shop.settings())
    shop.break_config()
    mayday.await_status("resolved")
    assert shop.read("conf/app.conf") == CONF
