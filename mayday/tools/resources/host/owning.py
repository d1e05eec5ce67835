"""Puts back the owners and modes that files and folders had while the service was healthy."""

import contextlib
import os
import stat
from collections.abc import Sequence

from mayday.rules.host.rights import Rights
from mayday.rules.host.wording import counted
from mayday.rules.value import Value
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host import paths
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site


class Handover(Value):
    path: str
    inode: int
    now: Rights
    healthy: Rights


class RestoreRights(Remedy):
    name = "restore-rights"
    reversible = True

    handovers: tuple[Handover, ...]  # a folder comes before what it holds

    @property
    def title(self) -> str:
        others = f" and {counted(len(self.handovers) - 1, 'other path')}" if len(self.handovers) > 1 else ""
        return f"put back the owner and mode of {self.subject}{others}"

    @property
    def lasting_cure(self) -> str:
        owner = paths.user_name(self.handovers[0].healthy.user)
        return f"Find the job or deploy that writes to {self.subject}, and run it as {owner}."

    @property
    def paths(self) -> Sequence[str]:
        return [each.path for each in self.handovers]

    def shown(self, site: Site) -> list[str]:
        return paths.first_of(
            [
                f"{paths.masked(site, each.path)}: {paths.described(each.now)} -> {paths.described(each.healthy)}"
                for each in self.handovers
            ]
        )

    def check(self, site: Site) -> None:
        """The service itself may have removed or written anew a file in its folder, as it does during a trial."""
        due = [each for each in self.handovers if not _is_settled(each)]
        if not due:
            raise Stale(f"{self.subject} has changed since this remedy was planned")
        for each in due:
            info = paths.status(each.path)
            if info is None or not _is_same_file(each, info) or paths.rights_of(info) != each.now:
                raise Stale(f"{paths.masked(site, each.path)} has changed since this remedy was planned")

    def act(self, site: Site) -> None:
        # What a folder holds goes first, so that the service meets no half-mended tree.
        for each in reversed(self.handovers):
            _change(each, [each.now], each.healthy)

    def undo(self, site: Site) -> None:
        for each in self.handovers:
            halfway = each.healthy._replace(mode=each.now.mode), each.now._replace(mode=each.healthy.mode)
            _change(each, [each.healthy, *halfway], each.now)


def _is_settled(handover: Handover) -> bool:
    info = paths.status(handover.path)
    if info is None:
        return not os.path.lexists(handover.path)
    is_anew = not _is_same_file(handover, info) or paths.rights_of(info) != handover.now
    return is_anew and stat.S_ISREG(info.st_mode) and info.st_uid == handover.healthy.user


def _is_same_file(handover: Handover, info: os.stat_result) -> bool:
    """A second name could be a hard link to a file that is none of the service's."""
    return info.st_ino == handover.inode and (handover.now.is_folder or info.st_nlink == 1)


def _change(handover: Handover, expected: Sequence[Rights], rights: Rights) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError), paths.opened(handover.path) as descriptor:
        info = os.fstat(descriptor)
        if _is_same_file(handover, info) and paths.rights_of(info) in set(expected) - {rights}:
            paths.set_rights(descriptor, rights)
