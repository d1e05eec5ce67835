"""Run in a mount namespace of its own: a revert on a disk that is really full, or really read-only."""

import contextlib
import subprocess
import sys
from pathlib import Path

from mayday.config import load
from mayday.state import State
from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import enforce_leases, revert
from mayday.tools.monitor.patrols import patrol
from mayday.tools.resources.files import spares
from mayday.tools.site import Site
from tests.support.apps.shop import Shop, write_toml
from tests.support.tools import applied, changer, order, undoing_everything
from tests.support.waiting import until

disk, trouble = Path(sys.argv[1]), sys.argv[2]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk], check=True)
shop = Shop(disk / "shop")
config = write_toml(disk / "mayday.toml", [shop.settings(quiet=0)])
site = Site(load(config).service[0], State(disk.parent / "state").prepare(), config)
patrol(site)
filler = "# filler\n" * 10_000
if trouble.endswith("shortened"):
    shop.write("conf/app.conf", shop.read("conf/app.conf") + "backend = twice\n" + filler)
else:
    shop.write("conf/stray.conf", "backend = twice\n" + filler)
shop.reload()
broken, inode = shop.files(), (shop.root / "conf/app.conf").stat().st_ino
fix = undoing_everything(site)


def fill():
    with contextlib.suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))


if trouble == "full before":
    fill()
    refused = apply(changer(site), order(fix))
    assert refused.outcome == "failed" and shop.files() == broken, refused
    print(refused.reason)
    sys.exit()

op = applied(site, fix, approved=True)
if trouble.startswith("killed"):  # a dead process holds no file open
    spares.release(shop.root / "conf/app.conf")
if trouble == "read-only":
    spares.release(shop.root / "conf/stray.conf")  # the kernel refuses the remount while a file is open for writing
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    print(revert(changer(site), op).stuck)
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    until(lambda: enforce_leases(changer(site)).stuck is None, "the retry")
else:
    fill()
    release = spares.release
    spares.release = lambda path: (release(path), fill())[0]  # whatever is freed is taken at once
    revert(changer(site), op)
assert shop.files() == broken and (shop.root / "conf/app.conf").stat().st_ino == inode
assert not list(shop.root.rglob(".mayday-*"))
