"""Real systemd as the first process of namespaces of its own. Nothing that it does reaches the host's settings."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import PROJECT
from tests.support.waiting import until

INSIDE = "TESTS_RUN_UNDER_OWN_SYSTEMD"
NAMESPACES = ("--mount", "--pid", "--net", "--uts", "--ipc", "--cgroup")


def _hierarchies():
    """Where each of this process's control groups is mounted, and its own group there."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, group = line.split(":", 2)
        top = Path("/sys/fs/cgroup")
        if controllers in ("", "name=systemd"):  # systemd needs no controller to keep track of processes
            mount = top / "systemd" if controllers else top / "unified" if (top / "unified").is_dir() else top
            if (mount / "cgroup.procs").exists():
                yield mount, mount / group.lstrip("/")


class Systemd:
    def __init__(self, folder):
        if not all(map(os.path.exists, ("/lib/systemd/systemd", "/usr/bin/dbus-daemon", "/usr/lib/polkit-1/polkitd"))):
            pytest.skip("systemd, D-Bus or polkit is not installed")
        self._log, self._groups, self._process = folder / "boot.log", [], None
        try:
            self._boot(folder)
        except BaseException:
            self.close()
            raise

    def _boot(self, folder):
        mounts = []
        try:
            for mount, group in _hierarchies():
                (own := group / f"mayday-test-{os.getpid()}").mkdir()
                self._groups.append(own)
                mounts.append(str(mount))
        except OSError as error:
            pytest.skip(f"this user may not mount or make control groups: {error}")
        joining = "".join(f"echo $$ > {group}/cgroup.procs && " for group in self._groups)
        script = Path(__file__).with_name("boot_systemd.sh")
        command = ["sh", "-c", f'{joining} exec "$@"', "sh", "unshare", *NAMESPACES, "--fork", "--kill-child"]
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*command, "sh", script, folder, *mounts], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        until(self._is_up, lambda: f"systemd: {self._log.read_text()}", every=0.2)

    def _is_up(self):
        if self._process.poll() is not None:
            said = self._log.read_text()
            if "not permitted" in said or "ermission denied" in said:
                pytest.skip(f"this user may not mount or unshare: {said}")
            pytest.fail(f"systemd did not start: {said}")
        children = psutil.Process(self._process.pid).children()
        self._first = children[0] if children else None
        is_systemd = self._first and self._first.name() == "systemd"
        return is_systemd and not self.run("systemctl", "is-active", "multi-user.target").returncode

    def run(self, *command):
        entering = ["nsenter", f"--target={self._first.pid}", *NAMESPACES, "env", f"--chdir={PROJECT}", f"{INSIDE}=1"]
        return subprocess.run([*entering, *command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def run_tests(self, file):
        """Runs a file of tests inside, where they see its processes, ports and units."""
        options = ["-q", "--tb=short", "-p", "no:cacheprovider", "--basetemp=/srv/pytest", "-m", "slow or not slow"]
        done = self.run(sys.executable, "-m", "pytest", *options, str(file))
        assert done.returncode == 0 and "skipped" not in done.stdout, done.stdout

    def close(self):
        if self._process:
            self._process.kill()
            self._process.wait()
        for group in self._groups:
            until(lambda group=group: _removed(group), "the end of systemd's processes", every=0.1)


def _removed(group):
    for folder, _, _ in os.walk(group, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
    return not group.exists()


def inside():
    """Stops a file of tests that writes units from running anywhere but under the tests' own systemd."""
    if not os.environ.get(INSIDE):
        pytest.skip("test_systemd.py runs this file under a systemd of its own", allow_module_level=True)
