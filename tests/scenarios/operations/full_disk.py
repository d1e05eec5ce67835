"""A service and Mayday's state on one small disk. test_own_failures.py runs this in a mount namespace."""

import contextlib
import shutil
import subprocess
import threading

from tests.support.apps.shop import write_toml
from tests.support.processes import Up
from tests.support.servers.receivers import Hook
from tests.support.waiting import until


def fill(file, stop):
    """Takes whatever space appears, until its file is deleted."""
    with file.open("ab", buffering=0) as spool:
        while file.exists() and not stop.is_set():
            try:
                spool.write(bytes(1 << 16))
            except OSError:
                stop.wait(0.01)


def test_it_starts_opens_an_incident_tells_people_and_runs_the_clean_up(tmp_path, closing):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m", "none", disk], check=True)
    (root := disk / "app").mkdir()
    service = {
        "name": "app",
        "root": str(root),
        "interval": "500ms",
        "check": [{"name": "save", "command": ["dd", "if=/dev/zero", "of=order", "bs=1M", "count=8"]}],
        "action": [{"name": "clean", "description": "Free disk space when it is full.", "command": ["rm", "spool"]}],
        "policy": {"action": "ask-first", "host": "never", "soak": "1s"},
    }
    hook = closing(Hook())
    config = write_toml(tmp_path / "mayday.toml", [service], hook.toml())
    mayday = closing(Up(tmp_path / "up.log", "up", "--config", config, "--state", disk / "state", embedded=True))
    mayday.await_patrol()
    mayday.close()
    (root / "order").unlink()

    with contextlib.ExitStack() as stack:
        stack.callback((stop := threading.Event()).set)
        threading.Thread(target=fill, args=[root / "spool", stop], daemon=True).start()
        until(lambda: shutil.disk_usage(disk).free == 0, "the disk to fill")
        mayday = closing(Up(tmp_path / "up.log", "up", "--config", config, "--state", disk / "state", embedded=True))
        until(lambda: "needs_approval" in hook.events(), mayday.output)
        assert mayday.decide(mayday.await_approval()).status_code == 202
        assert mayday.await_status("resolved")["diagnosis"]["layer"] == "host"
    assert "Traceback" not in mayday.output()
