"""Tells `mayday doctor` where the watched files really lie, and which layouts Mayday cannot serve."""

import glob
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from mayday.onboarding.doctor.finding import Finding, some, this_user
from mayday.onboarding.init import layout
from mayday.tools.resources.git import work_tree
from mayday.tools.resources.releases import links
from mayday.tools.site import Site


def examine(site: Site) -> Iterator[Finding]:
    watched = [path for path in site.tracker.look()[0] if site.resources.is_file(path)]
    yield from _links(site, watched)
    yield from _releases(site)
    yield from _work_tree(site)


def _links(site: Site, watched: list[str]) -> Iterator[Finding]:
    real_paths = {os.path.realpath(site.root / path) for path in watched if not (site.root / path).is_symlink()}
    if site.root != Path(os.path.abspath(site.service.root)):
        yield Finding("ok", "files", f"root is really {site.root}")
    linked = [path for path in sorted(watched) if (site.root / path).is_symlink()]
    targets = {path: os.path.realpath(site.root / path) for path in linked}
    for pattern in (*site.service.config, *site.service.code):
        if not glob.has_magic(pattern) and os.path.realpath(site.root / pattern) != str(site.root / pattern):
            targets[pattern] = os.path.realpath(site.root / pattern)
    covered, unseen = [], []
    for path, target in targets.items():
        is_watched = target in real_paths or any(real.startswith(f"{target}/") for real in real_paths)
        if is_watched:
            covered.append(f"{path} is really {target}")
        elif os.path.isfile(target) and not site.scope.inside(target):
            unseen.append(f"{path} is really {target}")
        elif not os.path.exists(target):
            yield Finding("warn", "files", f"{path} leads to {target}, which does not exist", "correct the link")
    yield from (Finding("ok", "files", text) for text in covered[:20])
    if beyond := sorted(filter(os.path.isabs, watched)):
        yield Finding("ok", "files", f"watched outside root: {some(beyond)}")
    if unseen:
        remedy = "list the real file in `outside`; until then Mayday sees no change to it"
        yield Finding("warn", "files", f"not watched: {some(unseen)}", remedy)


def _releases(site: Site) -> Iterator[Finding]:
    given = Path(os.path.abspath(site.service.root))
    known = list(links.find(site.service).values())
    around = (layout.releases_around(folder) for folder in (given, *given.parents[:2]))
    unseen = next((each.link for each in around if each and given.is_relative_to(each.link.resolve())), None)
    if unseen and not known:
        yield Finding("warn", "layout", f"root is one release, so Mayday will not see {unseen} move on", _anew(unseen))
    for link in known:
        live = link.resolve()
        by_name = f"{os.path.relpath(live, site.root)}/"
        if pinned := [each for each in (*site.service.config, *site.service.code) if each.startswith(by_name)]:
            text = f"{pinned[0]} names one release, so it will match nothing that is live after the next deploy"
            yield Finding("warn", "layout", text, _anew(link))
        elif not live.is_dir():
            yield Finding("warn", "layout", f"{link} points at {live}, which does not exist", "correct the link")
        elif not os.access(link.parent, os.W_OK):
            text = f"{this_user()} cannot replace {link}, so a bad release cannot be rolled back"
            yield Finding("warn", "layout", text, f"give {this_user()} write access to {link.parent}")
        else:
            yield Finding("ok", "layout", f"release folders: {link} points at {live}")


def _anew(link: Path) -> str:
    return f'set root = "{link.parent}", and start each glob with {link.name}/; `mayday init` writes that'


def _work_tree(site: Site) -> Iterator[Finding]:
    if not (top := work_tree.find(site.service)):
        return
    if not shutil.which("git"):
        yield Finding("warn", "layout", f"{top} is a git work tree, but git is not installed", "install git")
    elif not os.access(top / ".git", os.W_OK):
        text = f"{this_user()} cannot write {top / '.git'}, so a bad commit cannot be rolled back"
        yield Finding("warn", "layout", text, "run Mayday as the user who deploys")
    else:
        yield Finding("ok", "layout", f"a git work tree at {top}")
