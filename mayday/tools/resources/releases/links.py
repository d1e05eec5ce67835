"""Tells a link to the live release from any other link."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mayday.config import Service
from mayday.rules.text.globs import segments

_LIVE = re.compile(r"(?i)(.*[-_.])?(current|live|latest|active)")
_NOT_LIVE = re.compile(r"(?i)(.*[-_.])?(prev(ious)?|last|old|next|rollback|backup|release|staging)")
_SHELF = re.compile(r"(?i)_?(releases?|versions|builds|deploys|deployments|revs|revisions)")
_VERSION = re.compile(r"(?i)\d+\.\d+|(^|[-_])(v?\d+|[0-9a-f]{7,40}|blue|green)$")


def shelf_of(release: str) -> str | None:
    """The folder that holds this release and its siblings, if it holds nothing else."""
    folder = os.path.dirname(release)
    return folder if _SHELF.fullmatch(os.path.basename(folder)) else None


def release_at(link: Path, target: str) -> str:
    """The folder that a link would lead to with this target."""
    return os.path.realpath(link.parent / target)


def _is_release_link(link: Path, on_the_way: bool) -> bool:
    """`on_the_way` says that the root or a glob passes through it by name."""
    if not link.is_symlink() or os.path.isfile(link):
        return False
    target = os.readlink(link).rstrip("/")
    if _LIVE.fullmatch(link.name):
        return True
    if on_the_way:
        return bool(shelf_of(target) or _VERSION.search(os.path.basename(target)))
    return bool(shelf_of(target)) and not _NOT_LIVE.fullmatch(link.name)


def _named_by_globs(service: Service) -> Iterator[Path]:
    for pattern in (*service.config, *service.code):
        folder = service.root
        for name in segments(pattern)[:-1]:
            if re.search(r"[*?\[]", name):
                break
            yield (folder := folder / name)


def find(service: Service) -> dict[str, Path]:
    """Each release link by its name: relative to the root if it lies inside, and otherwise absolute."""
    root = service.root
    if above := [each for each in (root, *root.parents) if _is_release_link(each, True)]:
        return {str(above[0]): above[0]}
    try:
        beside = [Path(item.path) for item in os.scandir(root) if item.is_symlink()]
    except (FileNotFoundError, NotADirectoryError):
        return {}
    ways = dict.fromkeys(beside, False) | dict.fromkeys(_named_by_globs(service), True)
    links = [link for link, on_the_way in ways.items() if _is_release_link(link, on_the_way)]
    return {str(link.relative_to(root)): link for link in links if not set(links) & set(link.parents)}
