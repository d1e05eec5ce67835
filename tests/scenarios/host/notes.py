"""Runs notes_server.py in a folder, and calls the tool server's functions on it."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx2
import psutil

from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import keep
from mayday.tools.changes.tending import tend_operation
from mayday.tools.monitor.patrols import patrol
from mayday.tools.planning.preview import preview
from mayday.tools.probes.diagnosing import diagnose
from tests.support.ports import free_port
from tests.support.tools import changer, order
from tests.support.waiting import until

RESTART = [sys.executable, "-I", "-S", str(Path(__file__).with_name("notes_server.py")), "restart"]
USER = 65534
DEAD = 4194303  # above every id that the kernel hands out by default


class Notes:
    def __init__(self, root, **conf):
        self.root, self.port, self.started = root, free_port(), root.parent / f"{root.name}.started"
        for folder in ("conf", "logs", "run", "public"):
            (root / folder).mkdir(parents=True, exist_ok=True)
        self.write("data/notes.txt", "milk\n")
        self.conf = {"port": self.port, "pid_file": "run/app.pid", "theme": "plain", "started": str(self.started)}
        self.configure(**conf)
        if user := conf.get("user"):
            self.chown("data", user)
        self.url = f"http{'s' if 'certificate' in conf else ''}://127.0.0.1:{self.port}/"
        assert self.restart()

    def configure(self, **conf):
        self.conf |= conf
        self.write("conf/app.json", json.dumps(self.conf, indent=1))

    def settings(self, policy=None, **keys):
        return {
            "name": "notes",
            "root": str(self.root),
            "interval": "100ms",
            "settle": "200ms",
            "quiet": "50ms",
            "grace": 0,
            "logs": ["logs/*.log"],
            "runbooks": ["docs/*.md"],
            "config": ["conf/*"],
            "reload": RESTART,
            "check": [{"name": "home", "url": self.url, "contains": "Notes", "timeout": "20s"}],
            "policy": {"action": "auto", "soak": "200ms"} | (policy or {}),
        } | keys

    def restart(self):
        return subprocess.run(RESTART, cwd=self.root, capture_output=True, check=False).returncode == 0

    def get(self, path):
        return httpx2.get(self.url + path, trust_env=False, timeout=60)

    def write(self, name, content, days_old=0):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        finally:
            if days_old and path.exists():
                os.utime(path, (time.time() - days_old * 86400,) * 2)
        return path

    def chown(self, name, user):
        for path in (self.root / name, *(self.root / name).rglob("*")):
            os.chown(path, user, user, follow_symlinks=False)

    @property
    def main(self):
        return psutil.Process(int(self.started.read_text().split()[-1]))

    def kill(self):
        main = self.main
        end(main, *main.children())

    def close(self):
        """Ends every process group that its restarts have started."""
        groups = set(map(int, self.started.read_text().split()))
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) in groups and process.cwd() == str(self.root):
                    process.kill()


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def end(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)  # or one would see the other die, and tidy up
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: not any(map(is_alive, processes)))


def learned(site):
    site.baselines.learned = (None, 0)
    assert patrol(site).recorded
    return site


def leading(site):
    diagnosis = diagnose(site).diagnosis
    assert diagnosis.leading, diagnosis
    return diagnosis.leading


def approved(site, fix):
    """The order that a person's approval of the fix, as it is shown now, stands for."""
    shown = preview(site, fix)
    assert shown.problem is None, shown.problem
    return order(fix, commit=True, approved=True, result=shown.result)


def commit(site, fix):
    """Returns whether the service is healthy with the fix, which is then kept."""
    given = approved(site, fix)
    result = apply(changer(site), given)
    assert result.outcome == "applied", result
    healthy = tend_operation(changer(site), given.op, "passing").health.healthy
    return healthy and keep(changer(site), given.op).kept


def is_turned_down(site, given):
    return apply(changer(site), given).outcome == "moved"
