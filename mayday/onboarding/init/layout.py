"""Recognises how a service is deployed: into release folders behind a link, or as a git work tree."""

import os
from dataclasses import dataclass
from pathlib import Path

_USUAL_LINKS = ("current", "live", "active", "latest")


@dataclass(frozen=True)
class Releases:
    link: Path  # such as /srv/shop/current
    folder: Path  # such as /srv/shop/releases


def _behind(link: Path) -> Releases | None:
    if not link.is_symlink():
        return None
    home, target = link.parent.resolve(), Path(os.path.realpath(link))
    is_named_so = link.name in _USUAL_LINKS or target.parent.name == "releases"
    return Releases(link, target.parent) if is_named_so and home in target.parents and not target.is_file() else None


def releases_around(folder: Path) -> Releases | None:
    """Finds the link, whether the folder holds it, is the link itself, or is the release that it points at."""
    if found := _behind(folder):
        return found
    real = folder.resolve()
    for home in (folder, real.parent, real.parent.parent):
        for name in _USUAL_LINKS:
            if (found := _behind(home / name)) and (home is folder or found.link.resolve() == real):
                return found
    return None


def work_tree_of(folder: Path) -> Path | None:
    real = folder.resolve()
    return next((each for each in (real, *real.parents) if os.path.exists(each / ".git")), None)
