"""Makes a lost folder for run-time files again, as it was while the service was healthy."""

import contextlib
import os
from collections.abc import Sequence

from mayday.rules.host.rights import Rights
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host import paths
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site


class MakeFolder(Remedy):
    name = "make-folder"
    reversible = True

    folders: tuple[tuple[str, Rights], ...]  # a folder comes before those in it

    @property
    def title(self) -> str:
        return f"make the folder {self.subject} again"

    @property
    def lasting_cure(self) -> str:
        path, rights = self.folders[0]
        line = f"d {path} {rights.mode & 0o7777:04o} {paths.owner_name(rights).replace(':', ' ')}"
        return f"The line `{line}` in a file under /etc/tmpfiles.d makes it at every boot."

    @property
    def paths(self) -> Sequence[str]:
        return [path for path, _ in self.folders]

    def shown(self, site: Site) -> list[str]:
        return [f"+ {paths.short(site, path)}/ ({paths.described(rights)})" for path, rights in self.folders]

    def check(self, site: Site) -> None:
        first = self.folders[0][0]
        if os.path.lexists(first) or not paths.status(os.path.dirname(first)):
            raise Stale(f"{self.subject} is there again, or the folder above it is gone")

    def act(self, site: Site) -> None:
        for path, rights in self.folders:
            with paths.beside(path) as (folder, name):
                os.mkdir(name, 0o700, dir_fd=folder)
            with paths.opened(path, os.O_PATH | os.O_DIRECTORY) as descriptor:
                paths.set_rights(descriptor, rights)

    def undo(self, site: Site) -> None:
        for path, _ in reversed(self.folders):
            # A folder that the service has put something into stays.
            with contextlib.suppress(OSError), paths.beside(path) as (folder, name):
                os.rmdir(name, dir_fd=folder)
