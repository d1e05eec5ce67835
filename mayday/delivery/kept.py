"""Reads a kept fix from the journal, as a rollback or as edits to the files of a repository."""

import contextlib
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from mayday.delivery.checkouts import Checkout, live_checkout
from mayday.delivery.errors import Undeliverable
from mayday.tools.resources.deploy_driver import DeployDriver
from mayday.tools.resources.releases import links
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.history import Operation, Write

HEAD, RELEASE = "git:HEAD", "release:"  # journals store these, so they never change


@dataclass(frozen=True)
class KeptFix:
    site: Site
    operation: Operation

    @classmethod
    def of(cls, site: Site, op: str) -> "KeptFix":
        operation = site.history.get(op)
        if operation is None or operation.stage != "kept":
            raise Undeliverable("the fix is no longer in place")
        return cls(site, operation)

    @property
    def rollback(self) -> Write | None:
        """If it rolled back several things, the one that names a commit."""
        moved = [write for write in self.operation.writes if deploy_driver(self.site, write.path)]
        return max(moved, key=lambda write: bool(commit_of(self.site, write.path, write.after)), default=None)

    @property
    def edits(self) -> dict[str, Write]:
        """Its writes to files of the live checkout, by their names in the repository."""
        checkout = live_checkout(self.site)
        files = (write for write in self.operation.writes if self.site.resources.is_file(write.path))
        return {name: write for write in files if (name := checkout.name_of(Path(write.place, write.path)))}

    @property
    def span(self) -> tuple[str, str] | None:
        """The last healthy commit and the one that failed, if they are known and differ."""
        site = self.site
        if write := self.rollback:
            good, bad = (commit_of(site, write.path, entry) for entry in (write.after, write.before))
        else:
            earlier = (old.entries.get(HEAD) for old in site.generations.newest_first if old.at < self.operation.began)
            good, bad = commit_of(site, HEAD, next(earlier, None)), live_checkout(site).commit
        return (good, bad) if good and bad and good != bad else None

    @property
    def sources(self) -> list[Checkout]:
        """The checkouts that may hold its commits. Where each release is a clone, the bad one has the bad commits."""
        write, live = self.rollback, live_checkout(self.site)
        return [live, bad] if write and (bad := _release(self.site, write.path, write.before)) else [live]

    def applied_to(self, content: bytes, write: Write) -> bytes | None:
        """Returns a file's content in the repository with this edit alone, or None if the two do not merge.

        Other edits that were made in production stay out of it.
        """
        if not write.before or not write.after or {write.before.kind, write.after.kind} != {"file"}:
            return None
        before, after = (self.site.blobs.get(entry.digest) for entry in (write.before, write.after))
        if b"\r\n" not in content:  # git may have converted the line endings as it checked the file out
            before, after = before.replace(b"\r\n", b"\n"), after.replace(b"\r\n", b"\n")
        with tempfile.TemporaryDirectory(dir=self.site.home) as folder:
            for name, data in {"ours": content, "base": before, "theirs": after}.items():
                Path(folder, name).write_bytes(data)
            command = ["git", "merge-file", "--stdout", "ours", "base", "theirs"]
            done = subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True)
        return None if done.returncode else done.stdout


def deploy_driver(site: Site, path: str) -> DeployDriver | None:
    driver = site.resources.driver(path)
    return driver if isinstance(driver, DeployDriver) else None


def _value(site: Site, entry: Entry | None) -> str | None:
    with contextlib.suppress(LookupError):  # the stored version may have been tidied away
        return os.fsdecode(site.blobs.get(entry.digest)) if entry else None
    return None


def _release(site: Site, path: str, entry: Entry | None) -> Checkout | None:
    if not path.startswith(RELEASE) or not (target := _value(site, entry)):
        return None
    return Checkout(Path(links.release_at(site.service.root / path.removeprefix(RELEASE), target)))


def commit_of(site: Site, path: str, entry: Entry | None) -> str | None:
    if release := _release(site, path, entry):
        return release.commit
    return _value(site, entry) if path == HEAD else None
