"""Where a service's files stand in their repository."""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from mayday.tools.resources.git import work_tree
from mayday.tools.resources.git.work_tree import WorkTree
from mayday.tools.resources.releases import links
from mayday.tools.site import Site


@dataclass(frozen=True)
class Checkout:
    """A folder that holds the top of the repository: a work tree, a release, or else the service's root."""

    top: Path

    @property
    def tree(self) -> WorkTree | None:
        return WorkTree(self.top) if os.path.exists(self.top / ".git") else None

    @property
    def commit(self) -> str | None:
        """Capistrano and Deployer write a release's commit to its file REVISION."""
        with contextlib.suppress(OSError, ValueError):
            if tree := self.tree:
                head = tree.read_head()[0]
                return head.commit if head else None
            written = (self.top / "REVISION").read_text().strip()
            return written if re.fullmatch(r"[0-9a-f]{7,64}", written) else None
        return None

    def name_of(self, file: Path) -> str | None:
        return str(file.relative_to(self.top)) if file.is_relative_to(self.top) else None


def live_checkout(site: Site) -> Checkout:
    if releases := links.find(site.service):
        return Checkout(next(iter(releases.values())).resolve())
    return Checkout(work_tree.find(site.service) or site.root)
