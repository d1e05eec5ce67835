"""Run in a mount namespace of its own: a revert on a disk that is really full, or really read-only."""

import contextlib
import subprocess
import sys
from pathlib import Path

from mayday.config import load
from mayday.state import State
from mayday.tools.changes.operations import revert, undo
from mayday.tools.monitor.patrols import patrol
from mayday.tools.site import Site
from tests.support.shop import Shop, write_toml
from tests.support.tools import applied, changer, undoing_everything

disk, trouble = Path(sys.argv[1]), sys.argv[2]
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=2m", "none", disk], check=True)
shop = Shop(disk / "shop")
config = write_toml(disk / "mayday.toml", [shop.settings(quiet=0)])
site = Site(load(config).service[0], State(disk / "state").prepare(), config)
patrol(site)
shop.write("conf/stray.conf", "backend = twice\n" + "# filler\n" * 10_000)
shop.reload()
broken = shop.files()
op = applied(site, undoing_everything(site))

if trouble == "full":
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(4 << 20))
else:
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
print(revert(changer(site), op).stuck)
subprocess.run(["mount", "-o", "remount,rw,size=8m", disk], check=True)

# A tool server that starts afterwards has only the journal, which could not be written to meanwhile.
assert undo(changer(Site(site.service, State(disk / "state"), config))).stuck is None
assert shop.files() == broken
