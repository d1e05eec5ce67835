"""What lies between two commits."""

import os
import re
from functools import lru_cache
from typing import NamedTuple

from mayday.rules.deploys.deploy import Commit
from mayday.tools.resources.git.work_tree import GitError, WorkTree

MOST_COMMITS = 50
MOST_PATCHED_FILES = 300
SUBMODULE, LINK = "160000", "120000"
_WORD = re.compile(r"[A-Za-z_][\w.-]*\w")


class Version(NamedTuple):
    mode: str
    blob: str


class Changed(NamedTuple):
    name: str
    old: Version | None
    new: Version | None


@lru_cache(maxsize=16)
def changes(tree: WorkTree, old: str, new: str) -> tuple[Changed, ...]:
    fields = tree.run("diff-tree", "-r", "-z", "--no-renames", "--no-abbrev", old, new).split(b"\0")
    found = []
    for record, name in zip(fields[::2], fields[1::2], strict=False):
        words = record.decode().removeprefix(":").split()
        sides = (Version(mode, blob) if int(mode) else None for mode, blob in zip(words[:2], words[2:4], strict=True))
        found.append(Changed(os.fsdecode(name), *sides))
    return tuple(found)


def content(tree: WorkTree, version: Version | None) -> bytes:
    return tree.run("cat-file", "blob", version.blob) if version and version.mode != SUBMODULE else b""


def count(tree: WorkTree, old: str, new: str) -> int:
    return int(tree.text("rev-list", "--count", f"{old}..{new}"))


def commits(tree: WorkTree, old: str, new: str) -> list[Commit]:
    """The newest first. A very large deploy's commits come with their files alone."""
    patch = ["-p", "-U0", "--no-ext-diff", "--no-textconv"] if len(changes(tree, old, new)) < MOST_PATCHED_FILES else []
    options = [f"-{MOST_COMMITS}", "--format=%x00%H %s", "--raw", "--no-renames", "--no-color", "--no-show-signature"]
    found = []
    for record in ("\n" + tree.text("log", *options, *patch, f"{old}..{new}")).split("\n\0")[1:]:
        title, *lines = record.split("\n")
        files = frozenset(line.partition("\t")[2] for line in lines if line.startswith(":"))
        added, removed = (
            {word for line in lines if line[:1] == sign and line[:3] != sign * 3 for word in _words(line[:500])}
            for sign in "+-"
        )
        found.append(Commit(title.partition(" ")[0], title.partition(" ")[2], files, frozenset(added ^ removed)))
    return found


def _words(line: str) -> set[str]:
    return {piece for word in _WORD.findall(line) for piece in (word, *word.split("."))}


def blamed(tree: WorkTree, old: str, new: str, name: str, line: int) -> str | None:
    """The commit that last changed this line. It is `old` or older if the deploy left the line alone."""
    try:
        return tree.text(
            "blame", "--porcelain", "--no-textconv", f"-L{line},{line}", f"{old}..{new}", "--", name
        ).split()[0]
    except GitError:  # the error may be about a line that the file no longer has
        return None


def reflog(tree: WorkTree, ref: str) -> list[tuple[str, str]]:
    """Where the ref has been, the newest first, each with the verb that took it there."""
    lines = tree.text("log", "-g", "-500", "--no-show-signature", "--format=%H %gs", ref, "--").split("\n")
    return [(words[0], "".join(words[1:2]).rstrip(":")) for line in lines if (words := line.split())]


def made_here(tree: WorkTree, old: str) -> bool:
    """Whether nothing but `git commit` has moved HEAD since it was at `old`."""
    steps = reflog(tree, "HEAD")
    at = next((at for at, (commit, _) in enumerate(steps) if commit == old), 0)
    return at > 0 and all(verb == "commit" for _, verb in steps[:at])


def unpushed(tree: WorkTree, old: str, new: str) -> bool:
    """Whether one of the commits was written here, and no remote branch has it."""
    only_here = set(tree.text("rev-list", new, f"^{old}", "--not", "--remotes").split())
    return any(verb == "commit" and commit in only_here for commit, verb in reflog(tree, "HEAD"))
