"""A service and Mayday's state on one small disk. test_own_failures.py runs this in a mount namespace."""

import contextlib
import itertools
import os
import shutil
import subprocess
import threading

import pytest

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


def fill_inodes(folder, stop):
    """Takes whatever inode appears, until its folder is moved."""
    for number in itertools.takewhile(lambda _: folder.exists() and not stop.is_set(), itertools.count()):
        try:
            (folder / str(number)).touch()
        except OSError:
            stop.wait(0.05)


@pytest.mark.parametrize("lack", ["space", "inodes"])
def test_it_opens_an_incident_tells_people_and_runs_the_clean_up(tmp_path, closing, lack):
    (disk := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256m,nr_inodes=2000", "none", disk], check=True)
    (root := disk / "app").mkdir()
    (disk / "tmp").mkdir()
    clean = ["sh", "-ec", "echo cleaning; mv spool old; rm -r old"]  # it fails if it cannot print
    service = {
        "name": "app",
        "root": str(root),
        "interval": "500ms",
        "check": [{"name": "save", "command": ["dd", "if=/dev/zero", "of=order", "bs=1M", "count=8"]}],
        "action": [{"name": "clean", "description": "Free disk space when it is full.", "command": clean}],
        "policy": {"action": "ask-first", "host": "never", "soak": "1s"},
    }
    hook = closing(Hook())
    config = write_toml(tmp_path / "mayday.toml", [service], hook.toml())
    arguments = (tmp_path / "up.log", "up", "--config", config, "--state", disk / "state")
    mayday = closing(Up(*arguments, embedded=True, TMPDIR=str(disk / "tmp")))
    mayday.await_patrol()

    with contextlib.ExitStack() as stack:
        stack.callback((stop := threading.Event()).set)
        if lack == "space":  # Mayday must even start on the full disk
            mayday.close()
            (root / "order").unlink()
            threading.Thread(target=fill, args=[root / "spool", stop], daemon=True).start()
            until(lambda: shutil.disk_usage(disk).free == 0, "the disk to fill")
            mayday = closing(Up(*arguments, embedded=True, TMPDIR=str(disk / "tmp")))
        else:
            (root / "spool").mkdir()
            threading.Thread(target=fill_inodes, args=[root / "spool", stop], daemon=True).start()
            until(lambda: os.statvfs(disk).f_favail == 0, "the inodes to end")
            (root / "order").rename(root / "spool/order")
        until(lambda: "needs_approval" in hook.events(), mayday.output)
        assert mayday.decide(mayday.await_approval()).status_code == 202
        assert mayday.await_status("resolved")["diagnosis"]["layer"] == "host"
    assert "Traceback" not in mayday.output()
