"""The digests that approvals, journals and histories store. Their inputs are spelled out, so no refactoring moves them.

A changed digest would void every approval that is waiting during an upgrade.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from mayday.rules.value import short_hash

Command = Sequence[str] | None
Lines = Sequence[str]


class Content(Protocol):
    """The fields by which two versions of a resource are told apart."""

    @property
    def digest(self) -> str: ...
    @property
    def mode(self) -> int: ...
    @property
    def owner(self) -> tuple[int, int]: ...
    @property
    def kind(self) -> str: ...


def _words(words: Sequence[str] | None) -> str:
    return "None" if words is None else repr(tuple(map(str, words)))


def _located(path: str, content: Content | None) -> str:
    if content is None:
        return f"({path!r}, None)"
    user, group = content.owner
    return f"({path!r}, ({content.digest!r}, {content.mode:d}, ({user:d}, {group:d}), {content.kind!r}))"


def state_text(contents: Mapping[str, Content]) -> str:
    """The text whose keyed digest stands for all of a service's watched resources."""
    return f"[{', '.join(_located(path, contents[path]) for path in sorted(contents))}]"


def result(commands: Iterable[Command], left: Mapping[str, Content | None]) -> str:
    """Two fixes have the same result if they run the same commands and leave the same content."""
    return short_hash(*map(_words, commands), *sorted(_located(path, content) for path, content in left.items()))


def effect(commands: Iterable[Command], changes: Iterable[tuple[str, Lines, Lines]]) -> str:
    """Two fixes have the same effect if they remove and add the same lines, whatever else is in the files."""
    texts = (f"({path!r}, {_words(removed)}, {_words(added)})" for path, removed, added in changes)
    return short_hash(*map(_words, commands), *sorted(texts))
