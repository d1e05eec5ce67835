"""Finds the release links, work trees and images that have moved since a healthy generation."""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from mayday.rules.deploys import blame, findings
from mayday.rules.deploys.findings import Moved
from mayday.rules.diagnosis.clues import Clues
from mayday.tools.probes.deploys import running
from mayday.tools.resources.deploy_driver import VERSION_CHARS, DeployDriver
from mayday.tools.resources.git import history
from mayday.tools.resources.git.work_tree import WorkTree
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Entry, same

BLAMED_LINES = 3


def find(site: Site, clues: Clues) -> list[Moved]:
    found = [moved for driver in site.resources.deploys for moved in _moves(site, driver)]
    kinds = {moved.deploy.kind for moved in found}
    kept = []
    for moved in found:
        deploy = moved.deploy
        if deploy.kind == "git":
            # Each release may be a clone of its own, and a large repository may move without touching this service.
            is_elsewhere = deploy.complete and not any(file.paths for file in deploy.files)
            if "release" not in kinds and not is_elsewhere:
                kept.append(_with_commits(moved, clues))
        elif not (deploy.retagged and kinds - {"image"}):  # then the deploy of the Compose file is what must go back
            kept.append(moved)
    return kept


def _moves(site: Site, driver: DeployDriver) -> Iterator[Moved]:
    for path, now in site.tracker.latest.items():
        if path.startswith(driver.prefix) and (earlier := _earlier(site, path, now)):
            old, first_healthy = earlier
            moved_at = driver.moved_at.get(path, 0)
            standing = findings.standing(first_healthy, moved_at, running.outlived(site), time.time())
            if standing != "settled":
                with contextlib.suppress(LookupError):  # a power cut can cost a generation its newest blobs
                    deploy = driver.glance(path, old, now)
                    restarted = deploy.kind == "image" or running.restarted(site)
                    yield Moved(deploy, standing, path, old.digest[:VERSION_CHARS], restarted)


def _earlier(site: Site, path: str, now: Entry) -> tuple[Entry, float | None] | None:
    """The last healthy version before this one, and when this one was first found healthy, if it ever was."""
    first_healthy = None
    for generation in site.generations.newest_first:
        old = generation.entries.get(path)
        if same(old, now):
            first_healthy = generation.at
        elif old and not _was_rolled_back(site, path, old, generation.at):
            return old, first_healthy
        elif old and first_healthy is not None:
            return None  # the move to this version was Mayday's own rollback
    return None


def _was_rolled_back(site: Site, path: str, version: Entry, healthy_at: float) -> bool:
    """A bad deploy counts as healthy while the old process serves on. It must never be gone back to."""
    writes = (write for op in site.history.all() if op.stage == "kept" and op.began > healthy_at for write in op.writes)
    return any(write.path == path and same(write.before, version) for write in writes)


def _with_commits(moved: Moved, clues: Clues) -> Moved:
    deploy, tree = moved.deploy, WorkTree(Path(moved.deploy.subject))
    try:
        total, commits = history.count(tree, deploy.old, deploy.new), history.commits(tree, deploy.old, deploy.new)
    except OSError:
        return moved
    lines = list(blame.lines_named(deploy, clues))[:BLAMED_LINES] if total > 1 else []
    blamed = [
        (f"{name}:{line}", history.blamed(tree, deploy.old, deploy.new, name, line) or "") for name, line in lines
    ]
    return replace(moved, commits=tuple(commits), total=total, suspect=blame.suspect(commits, total, blamed, clues))
