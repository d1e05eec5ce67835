"""A release link has the path `release:LINK`, and holds the link's target. No file of any release is ever written."""

import contextlib
import math
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from mayday.disk import sync
from mayday.rules.deploys.deploy import ChangedFile, Deploy
from mayday.tools.resources.deploy_driver import DeployDriver
from mayday.tools.resources.driver import Context
from mayday.tools.resources.errors import Untouched
from mayday.tools.resources.releases import comparing, links
from mayday.tools.snapshots.entry import Entry, same
from mayday.tools.snapshots.tracker import Scan

GLANCE_SECONDS = 0.8


class ReleaseLinks(DeployDriver):
    name, prefix, noun = "releases", "release:", "the release link"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._entries: dict[str, tuple[str, Entry]] = {}

    @property
    def place(self) -> str:
        return str(self.context.service.root)

    def link(self, path: str) -> Path:
        return self.context.service.root / self.key(path)

    def release(self, path: str, entry: Entry) -> str:
        return links.release_at(self.link(path), self.text(entry))

    def scan(self) -> Scan:
        newest = self.context.generations.newest_first[:1]
        # A link stays a release link wherever it points next.
        known = [path for old in newest for path in old.entries if path.startswith(self.prefix)]
        found, self.moved_at = {}, {}
        try:
            for path in {*known, *(self.prefix + name for name in links.find(self.context.service))}:
                if self.link(path).is_symlink():
                    with contextlib.suppress(FileNotFoundError):  # `ln -sfn` may remove the link for a moment
                        target, self.moved_at[path] = os.readlink(self.link(path)), self.link(path).lstat().st_ctime
                        if self._entries.get(path, ("",))[0] != target:
                            self._entries[path] = (target, self.entry(target))
                        found[path] = self._entries[path][1]
        except OSError as error:
            return Scan(unread=tuple(known), problem=f"Mayday cannot read {error.filename}" if known else None)
        return Scan(found, changed_at=self.moved_at)

    def paths_on_disk(self) -> list[str]:
        return [str(self.link(path)) for path in list(self.moved_at)]

    def deploy(self, path: str, old: Entry, new: Entry) -> Deploy:
        return self._compared(path, old, new, math.inf)

    def glance(self, path: str, old: Entry, new: Entry) -> Deploy:
        return self._compared(path, old, new, GLANCE_SECONDS)

    def _compared(self, path: str, old: Entry, new: Entry, patience: float) -> Deploy:
        link, then, now = self.link(path), self.release(path, old), self.release(path, new)
        changed, complete = comparing.compare(then, now, patience)
        root = self.context.service.root
        inside = os.path.realpath(root)
        # The globs may reach a file through the link, or by the name of its release.
        starts = [(str(link), str(root)), (now, inside), (then, inside)]

        def paths(name: str) -> tuple[str, ...]:
            found = (os.path.relpath(f"{start}/{name}", base) for start, base in starts)
            return tuple(dict.fromkeys(each for each in found if not each.startswith("../")))

        return Deploy(
            kind="release",
            subject=self.key(path),
            old=self.text(old),
            new=self.text(new),
            files=tuple(ChangedFile(name, what, paths(name)) for name, what in changed.items()),
            complete=complete,
            obstacle=None if os.path.isdir(then) else f"the release {self.text(old)} has been removed",
            command=shlex.join(["ln", "-sfn", self.text(old), str(link)]),
            dangles=not os.path.isdir(now),
        )

    def content(self, path: str, entry: Entry, file: ChangedFile) -> bytes:
        return comparing.read(f"{self.release(path, entry)}/{file.name}")

    def own_edits(self, path: str, old: Entry, new: Entry | None, files: Sequence[str]) -> dict[str, list[range]]:
        """A release has no record of how it was built, so all that differs in it belongs to the deploy."""
        root, link = os.path.realpath(self.context.service.root), self.link(path)
        releases = [self.release(path, entry) for entry in (old, new) if entry]
        folders = tuple(f"{links.shelf_of(release) or release}/" for release in releases)
        itself = os.path.join(os.path.realpath(link.parent), link.name)
        return {file: [] for file in files if (real := os.path.join(root, file)).startswith(folders) or real == itself}

    def swap(self, place: str, path: str, expected: Entry | None, new: Entry | None) -> Entry | None:
        assert new
        link = Path(place, self.key(path))
        draft = link.with_name(f".mayday-{link.name}")
        try:
            draft.unlink(missing_ok=True)  # a killed write may have left it
            held = self.entry(os.readlink(link)) if link.is_symlink() else None
            if not same(held, expected):
                return held
            info = link.lstat()
            draft.symlink_to(self.text(new))
            if os.geteuid() == 0:
                os.chown(draft, info.st_uid, info.st_gid, follow_symlinks=False)
            os.replace(draft, link)
        except OSError as error:
            with contextlib.suppress(OSError):
                draft.unlink()
            raise Untouched(error.errno, error.strerror) from None
        sync(link.parent)
        return held
