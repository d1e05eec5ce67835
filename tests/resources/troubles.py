"""The contract's cases that need a process of their own: `python -m tests.resources.troubles TROUBLE KIND FOLDER`."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import revert
from mayday.tools.monitor.patrols import patrol
from mayday.tools.reading.differences import snapshot_diff
from mayday.tools.resources import kinds
from tests.resources.dials import Dials
from tests.resources.kinds import KINDS
from tests.support.tools import changer, order


def break_after_a_healthy_patrol(kind, good="good"):
    """Returns the site, and the fix that would put its resources back."""
    for key in kind.keys:
        kind.set(key, good)
    site = kind.open()
    assert patrol(site).recorded
    for key in kind.keys:
        kind.set(key, "bad")
    (kind.folder / "broken").touch()
    fix = kind.undoing(site)
    assert len(fix.parts) == len(kind.keys)
    return site, fix


def killed(kind):
    site, fix = break_after_a_healthy_patrol(kind)
    driver = site.resources.driver(fix.parts[0].path)
    put = driver.put
    driver.put = lambda write: (put(write), os.kill(os.getpid(), signal.SIGKILL))
    apply(changer(site), order(fix))


def unreadable(kind):
    site, fix = break_after_a_healthy_patrol(kind)
    (kind.root / kind.holder).chmod(0)
    for each in (site, kind.open()):  # a tool server that starts now must not take them for deleted either
        assert [found.path for found in snapshot_diff(each).differences] == kind.seen_without_holder
        assert each.tracker.problem
        assert apply(changer(each), order(fix)).outcome == "refused"
    (kind.root / kind.holder).chmod(0o700)
    assert (kind.undoing(site), site.tracker.problem) == (fix, None)


def full(kind):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=512k", "none", kind.root], check=True)
    site, fix = break_after_a_healthy_patrol(kind, good="good " * 8000)
    if isinstance(kind, KINDS["rows"]):
        kind._sql("vacuum")  # or the long values would fit into the pages that they had before
    if isinstance(kind, KINDS["releases"]):  # a link needs no block, only an inode
        inodes = os.statvfs(kind.root)
        subprocess.run(["mount", "-o", f"remount,nr_inodes={inodes.f_files - inodes.f_ffree}", kind.root], check=True)
    with contextlib.suppress(OSError):
        (kind.root / "filler").write_bytes(bytes(1 << 20))
    given = order(fix)
    applied = apply(changer(site), given)
    assert (applied.outcome, applied.failure) == ("failed", "write"), applied
    assert [kind.get(key) for key in kind.keys] == ["bad"] * len(kind.keys)
    assert revert(changer(site), given.op).stuck is None
    assert [kind.get(key) for key in kind.keys] == ["bad"] * len(kind.keys)


if __name__ == "__main__":
    kinds.PREFIXED.append(Dials)
    {"killed": killed, "unreadable": unreadable, "full": full}[sys.argv[1]](KINDS[sys.argv[2]](Path(sys.argv[3])))
