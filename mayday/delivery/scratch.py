"""A scratch clone in Mayday's state folder. It checks out no file, so no filter has anything to run on."""

import contextlib
import os
import shutil
import subprocess
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from mayday.delivery.checkouts import Checkout
from mayday.delivery.errors import NotYet
from mayday.delivery.remote import Remote
from mayday.tools import commands
from mayday.tools.resources.git.history import Version
from mayday.tools.resources.git.work_tree import GitError, WorkTree
from mayday.tools.site import Site

NETWORK_SECONDS = 600
_AUTHOR = ("-c", "user.name=Mayday", "-c", "user.email=mayday@localhost")
_NO_EXTRAS = ("-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", "-c", "maintenance.auto=false")
# An attempt that has timed out runs on beside its retry.
turns: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)


@dataclass(frozen=True)
class Scratch(WorkTree):
    def resolve(self, name: str) -> str | None:
        with contextlib.suppress(GitError):
            return self.text("rev-parse", "--verify", f"{name}^{{commit}}")
        return None

    def tree_of(self, name: str) -> str:
        return self.text("rev-parse", f"{name}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return not self.text("rev-list", "-1", older, f"^{newer}")

    def version(self, commit: str, name: str) -> Version | None:
        words = self.text("ls-tree", commit, "--", name).split()
        return Version(words[0], words[2]) if words else None

    def store(self, mode: str, data: bytes) -> Version:
        return Version(mode, self.run("hash-object", "-w", "--no-filters", "--stdin", given=data).decode().strip())

    def with_files(self, base: str, files: Mapping[str, Version | None]) -> str:
        """Returns the tree of `base` with these files replaced or removed."""
        gone = Version("0", "0" * len(base))
        rows = (os.fsencode("{} {}\t{}\0".format(*(version or gone), name)) for name, version in files.items())
        self.run("read-tree", base)
        self.run("update-index", "-z", "--index-info", given=b"".join(rows))
        return self.text("write-tree")

    def carried(self, base: str, changed: str, onto: str) -> str | None:
        """Returns the tree of `onto` with the change from `base` to `changed`, or None if the two conflict."""
        patch = self.run("diff-tree", "-p", "--binary", "--full-index", "--no-renames", base, changed)
        self.run("read-tree", onto)
        try:
            if patch:
                self.run("apply", "--cached", "--3way", "--whitespace=nowarn", given=patch)
            return self.text("write-tree")
        except GitError:
            return None

    def commit(self, tree: str, parent: str, message: str) -> str:
        return self.text(*_AUTHOR, "commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree)

    def target(self, remote: Remote, seconds: float = NETWORK_SECONDS) -> str:
        """Returns the name of the branch that fixes are meant for."""
        wanted = f"refs/heads/{remote.branch}" if remote.branch else "HEAD"
        listed = self._reach(remote, ["ls-remote", "--symref"], wanted, seconds).split()
        if not listed or not (remote.branch or listed[0] == "ref:"):
            raise NotYet(f"the remote has no branch {remote.branch or 'by default'}; set `branch` in [service.git]")
        return remote.branch or listed[1].removeprefix("refs/heads/")

    def fetch(self, remote: Remote) -> tuple[str, str]:
        """Returns the name and the tip of that branch."""
        branch = self.target(remote)
        self._reach(remote, ["fetch", "--no-tags", "--no-recurse-submodules"], f"refs/heads/{branch}:refs/target")
        return branch, self.text("rev-parse", "refs/target")

    def fetch_branch(self, remote: Remote, branch: str) -> str | None:
        if not self._reach(remote, ["ls-remote"], f"refs/heads/{branch}"):
            return None
        self._reach(remote, ["fetch", "--no-tags", "--no-recurse-submodules"], f"refs/heads/{branch}:refs/pushed")
        return self.text("rev-parse", "refs/pushed")

    def push(self, remote: Remote, commit: str, branch: str) -> None:
        options = ["--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        self._reach(remote, ["-c", "push.pushOption=", "push", *options], f"{commit}:refs/heads/{branch}")

    def _reach(self, remote: Remote, words: Sequence[str], ref: str, seconds: float = NETWORK_SECONDS) -> str:
        """Unlike `run`, it keeps the user's environment, which holds their proxy and their SSH agent."""
        kept = ("GIT_SSH", "GIT_SSL", "GIT_ASKPASS")
        environment = {
            k: v for k, v in commands.environment().items() if not k.startswith("GIT_") or k.startswith(kept)
        }
        environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "file:git:http:https:ssh", "LC_ALL": "C"}
        try:
            done = subprocess.run(
                ["git", *_NO_EXTRAS, *words, "--", remote.url, ref],
                cwd=self.top,
                env=environment | remote.credentials,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=seconds,
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            raise NotYet(f"the remote did not answer within {seconds:g} s") from None
        if done.returncode:
            raise NotYet(f"git says: {' '.join(done.stderr.decode(errors='replace').split())}")
        return done.stdout.decode(errors="replace")


@contextlib.contextmanager
def scratch_clone(site: Site, sources: Sequence[Checkout]) -> Iterator[Scratch]:
    """The clone borrows the objects of the service's own repositories, and writes nothing to them."""
    folder = site.home.resolve() / "delivery"
    with turns[site.home]:
        shutil.rmtree(folder, ignore_errors=True)  # a killed tool server may have left one
        (folder / ".git").mkdir(parents=True)
        try:
            scratch = Scratch(folder)
            scratch.run("init", "--quiet", "--template=")
            shared = [tree.folders()[1] for source in sources if (tree := source.tree)]
            (folder / ".git/objects/info/alternates").write_text("".join(f"{each}/objects\n" for each in shared))
            if cuts := [(each / "shallow").read_text() for each in shared if (each / "shallow").exists()]:
                (folder / ".git/shallow").write_text("".join(cuts))
            yield scratch
        finally:
            shutil.rmtree(folder, ignore_errors=True)
