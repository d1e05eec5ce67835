"""Runs commits on the service's shadow copy, which production never sees."""

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from mayday.delivery.checkouts import live_checkout
from mayday.delivery.scratch import Scratch
from mayday.tools.changes.changer import Changer
from mayday.tools.changes.shadow import run_copy
from mayday.tools.changes.shadow_copy import NoCopy, copied
from mayday.tools.resources.git import history

MOST_RUNS = 30


@dataclass
class Copies:
    """Each copy is the live service, which runs the commit `good`, with another version's files laid over it."""

    changer: Changer
    scratch: Scratch
    good: str
    _verdicts: dict[str, bool] = field(default_factory=dict)

    def pass_with(self, version: str) -> bool:
        """Raises NoCopy if this version cannot be run on a copy."""
        site, tree = self.changer.site, self.scratch.tree_of(version)
        if tree not in self._verdicts:
            if len(self._verdicts) >= MOST_RUNS:
                raise NoCopy(f"it has been run {MOST_RUNS} times")
            # The lock is taken for one run at a time, so that an incident's own trial never waits long for it.
            with self.changer.shadow_lock, copied(site, []) as folder:
                self._lay_over(folder, tree)
                self._verdicts[tree] = run_copy(site, folder, "").health.healthy
        return self._verdicts[tree]

    def _lay_over(self, folder: Path, tree: str) -> None:
        site, checkout = self.changer.site, live_checkout(self.changer.site)
        assert site.service.shadow
        if site.history.open() or not self.good.startswith(checkout.commit or "?"):
            raise NoCopy("the live service has changed since the rollback")
        for each in history.changes(self.scratch, self.good, tree):
            if ".." in each.name.split("/") or not (path := site.scope.inside(str(checkout.top / each.name))):
                continue
            area, file = site.area(path) or "code", folder / path
            if area not in site.service.shadow.areas or site.service.policy.levels[area] == "never":
                raise NoCopy(f"the settings allow no trial of {area} on it")
            if not Path(os.path.realpath(file.parent)).is_relative_to(folder):
                continue  # a link leads out of the copy here, perhaps to the live service's data
            if file.is_dir() and not file.is_symlink():
                shutil.rmtree(file)
            elif os.path.lexists(file):
                file.unlink()
            if each.new and each.new.mode != history.SUBMODULE:
                file.parent.mkdir(parents=True, exist_ok=True)
                data = history.content(self.scratch, each.new)
                if each.new.mode == history.LINK:
                    file.symlink_to(os.fsdecode(data))
                else:
                    file.write_bytes(data)
                    file.chmod(int(each.new.mode, 8) & 0o777)


def check_ends(copies: Copies, bad: str) -> None:
    """A copy that does not behave as production did could only name the wrong commit."""
    if not copies.pass_with(copies.good):
        raise NoCopy("the healthy commit fails on it")
    if copies.pass_with(bad):
        raise NoCopy("the bad deploy passes on it")


def first_bad(copies: Copies, bad: str) -> str:
    passed = [copies.good]
    while (middle := copies.scratch.text("rev-list", "--bisect", bad, "--not", *passed)) != bad:
        if copies.pass_with(middle):
            passed.append(middle)
        else:
            bad = middle
    return bad
