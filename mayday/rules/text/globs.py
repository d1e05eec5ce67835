"""Path patterns: `*` and `?` stay within one folder, `**` spans any number, and both match dot files."""

import fnmatch
from collections.abc import Iterable


def segments(pattern: str) -> tuple[str, ...]:
    found = tuple(segment for segment in pattern.split("/") if segment not in ("", "."))
    return (*found, "*") if found[-1:] == ("**",) else found


def _matches(names: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    if not pattern or not names:
        return not pattern and not names
    if pattern[0] == "**":
        return any(_matches(names[skipped:], pattern[1:]) for skipped in range(len(names)))
    return fnmatch.fnmatchcase(names[0], pattern[0]) and _matches(names[1:], pattern[1:])


def first_match(path: str, patterns: Iterable[str]) -> str | None:
    names = tuple(path.split("/"))
    return next((pattern for pattern in patterns if _matches(names, segments(pattern))), None)
