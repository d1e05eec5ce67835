"""A scratch copy of a service's root, with a fix written into it."""

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from mayday.rules.text.globs import first_match
from mayday.tools import commands
from mayday.tools.resources.files.scope import SKIPPED_FOLDERS
from mayday.tools.site import Site
from mayday.tools.snapshots.history import Write

LARGEST_COPY = 512 << 20


class NoCopy(Exception):
    """The copy cannot be made or checked."""


def clear_away(site: Site) -> None:
    """Stops and removes the copy. It also runs at start, in case a killed tool server left a copy running."""
    home = site.home / "shadow"
    with contextlib.suppress(OSError, ValueError):
        pid, born = (home / "process").read_text().split()
        if commands.birth(int(pid)) == born:
            commands.kill_group(int(pid))
    shutil.rmtree(home, ignore_errors=True)


@contextlib.contextmanager
def copied(site: Site, writes: list[Write]) -> Iterator[Path]:
    clear_away(site)
    folder = site.home.resolve() / "shadow" / "root"
    try:
        _copy_tree(site, folder)
        for write in writes:
            site.resources.driver_of(write).put(_as_in_copy(write, folder))
        yield folder
    finally:
        clear_away(site)


def _as_in_copy(write: Write, folder: Path) -> Write:
    """Redirects a write to the copy, whose files belong to Mayday's user whoever owns the real ones."""
    us = (os.geteuid(), os.getegid())
    before, after = (entry and entry._replace(owner=us) for entry in (write.before, write.after))
    return write.model_copy(update={"before": before, "after": after, "place": str(folder)})


def _copy_tree(site: Site, target: Path) -> None:
    assert site.service.shadow
    logs = [log for log in site.service.logs if isinstance(log, str)]
    left, waiting = LARGEST_COPY, [""]
    while waiting:
        folder = waiting.pop()
        (target / folder).mkdir(parents=True)
        for item in os.scandir(site.root / folder):
            path = folder + item.name
            if item.name in SKIPPED_FOLDERS or item.path == str(site.state_folder.resolve()):
                continue
            if first_match(path, [*site.service.shadow.exclude, *logs]):
                continue
            with contextlib.suppress(FileNotFoundError):
                info = item.stat(follow_symlinks=False)
                if item.is_symlink():
                    (target / path).symlink_to(_link_in_copy(site, item.path, target))
                elif item.is_dir():
                    waiting.append(f"{path}/")
                elif stat.S_ISREG(info.st_mode):
                    if (left := left - info.st_size) < 0:
                        raise NoCopy(
                            f"root holds more than {LARGEST_COPY >> 20} MiB; leave some out with shadow.exclude"
                        )
                    shutil.copy2(item, target / path)


def _link_in_copy(site: Site, link: str, target: Path) -> Path:
    """Returns the link's target for the copy. A link into the real root would let the copy write there."""
    real, written = os.path.realpath(link), Path(os.readlink(link))
    if inside := site.scope.inside(real):
        return target / inside if written.is_absolute() else written
    return Path(real)
