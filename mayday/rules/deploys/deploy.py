"""One move of a release link, a git work tree or an image, from a healthy version to the present one."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

SHORT_HASH = 7


class ChangedFile(NamedTuple):
    name: str  # inside the release or the repository
    what: Literal["added", "changed", "removed"]
    paths: tuple[str, ...] = ()  # what the service's globs may call it; none if it lies outside the root


class Commit(NamedTuple):
    hash: str
    subject: str
    files: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()  # those that it brought in or took out


@dataclass(frozen=True)
class Deploy:
    kind: Literal["release", "git", "image"]
    subject: str  # the link, the work tree or the Compose service
    old: str
    new: str
    files: tuple[ChangedFile, ...] = ()
    complete: bool = True  # False if it changes more than `files` lists
    obstacle: str | None = None  # why it cannot be rolled back, as a clause
    cautions: tuple[str, ...] = ()  # why a person is asked before it is rolled back, as clauses
    command: str = ""  # rolls it back by hand
    dangles: bool = False
    made_here: bool = False  # its commits were written in this work tree, so they are edits as much as a deploy
    retagged: bool = False  # the image has another name too, which a Compose file must have given it
