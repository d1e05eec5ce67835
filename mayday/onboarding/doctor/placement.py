"""Tells `mayday doctor` where the watched files really lie, and which layouts Mayday cannot serve."""

import glob
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from mayday.onboarding.doctor.finding import Finding, some, this_user
from mayday.onboarding.init import layout
from mayday.rules.text.globs import first_match
from mayday.tools.site import Site


def examine(site: Site) -> Iterator[Finding]:
    watched = [path for path in site.tracker.look()[0] if site.resources.is_file(path)]
    yield from _links(site, watched)
    yield from _releases(site, watched)
    yield from _work_tree(site)


def _links(site: Site, watched: list[str]) -> Iterator[Finding]:
    real_paths = {os.path.realpath(site.root / path) for path in watched if not (site.root / path).is_symlink()}
    if site.root != Path(os.path.abspath(site.service.root)):
        yield Finding("ok", "files", f"root is really {site.root}")
    links = [path for path in sorted(watched) if (site.root / path).is_symlink()]
    targets = {path: os.path.realpath(site.root / path) for path in links}
    for pattern in (*site.service.config, *site.service.code):
        if not glob.has_magic(pattern) and os.path.realpath(site.root / pattern) != str(site.root / pattern):
            targets[pattern] = os.path.realpath(site.root / pattern)
    seen, unseen = [], []
    for path, target in targets.items():
        is_watched = target in real_paths or any(real.startswith(f"{target}/") for real in real_paths)
        if is_watched:
            seen.append(f"{path} is really {target}")
        elif os.path.isfile(target) and not site.scope.inside(target):
            unseen.append(f"{path} is really {target}")
        elif not os.path.exists(target):
            yield Finding("warn", "files", f"{path} leads to {target}, which does not exist", "correct the link")
    yield from (Finding("ok", "files", text) for text in seen[:20])
    if beyond := sorted(filter(os.path.isabs, watched)):
        yield Finding("ok", "files", f"watched outside root: {some(beyond)}")
    if unseen:
        remedy = "list the real file in `outside`; until then Mayday sees no change to it"
        yield Finding("warn", "files", f"not watched: {some(unseen)}", remedy)


def _releases(site: Site, watched: list[str]) -> Iterator[Finding]:
    given = Path(os.path.abspath(site.service.root))
    if not (releases := layout.releases_around(given)):
        return
    link, live = releases.link, releases.link.resolve()
    remedy = f'set root = "{link.parent}", and start each glob with {link.name}/; `mayday init` writes that'
    real = [site.root / path for path in watched]
    idle = [path for path in real if releases.folder in path.parents and live not in path.parents]
    idle = [path for path in idle if path.parent != releases.folder and releases.folder != link.parent.resolve()]
    patterns = (*site.service.config, *site.service.code)
    if given == live:
        yield Finding("warn", "layout", f"root is one release, so Mayday will not see {link} move on", remedy)
    elif idle:
        text = f"the globs match releases that are not live, such as {idle[0]}, so a deploy looks like new files"
        yield Finding("warn", "layout", text, remedy)
    elif given != link and not any(first_match(link.name, [pattern.partition("/")[0]]) for pattern in patterns):
        yield Finding("warn", "layout", f"no glob goes through {link}, so Mayday will not see a deploy", remedy)
    elif not os.access(link.parent, os.W_OK):
        text = f"{this_user()} cannot replace {link}, so a bad release cannot be rolled back"
        yield Finding("warn", "layout", text, f"give {this_user()} write access to {link.parent}")
    else:
        yield Finding("ok", "layout", f"release folders: {link} points at {live}")


def _work_tree(site: Site) -> Iterator[Finding]:
    if not (top := layout.work_tree_of(site.root)):
        return
    if not shutil.which("git"):
        yield Finding("warn", "layout", f"{top} is a git work tree, but git is not installed", "install git")
    elif not os.access(top / ".git", os.W_OK):
        text = f"{this_user()} cannot write {top / '.git'}, so a bad commit cannot be rolled back"
        yield Finding("warn", "layout", text, "run Mayday as the user who deploys")
    else:
        yield Finding("ok", "layout", f"a git work tree at {top}")
