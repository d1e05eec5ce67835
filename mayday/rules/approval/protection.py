"""Matches a change against `policy.protect`."""

import fnmatch
import re
from collections.abc import Sequence

from mayday.rules.text.diff import Lines, enclosing
from mayday.rules.text.encoding import decode
from mayday.rules.text.globs import first_match


def _key(line: str) -> str:
    found = re.match(r"""[\s#;$"'\[<-]*(?:export\s+)?([\w.-]+)""", line)
    return found[1] if found else ""


def protected_by(patterns: Sequence[str], path: str, name: str, above: Lines, lines: Sequence[str]) -> str | None:
    """The first pattern that matches the resource's path or name, or a key or section of these lines."""
    if not patterns:
        return None
    names = {path, name, path.rpartition("/")[2]}
    openers = list(above)
    for line in filter(str.strip, lines):
        openers = enclosing(openers, line.encode())
        outer = [_key(decode(opener)) for opener in openers]
        keys = {_key(line), *re.findall(r"""(?<![\w.-])([\w.-]++)["']?\]?\s{0,40}[=:]""", line)} - {""}
        names |= {*outer, *keys, *(".".join([*outer, key]) for key in keys), *(f"{path}:{key}" for key in keys)}
        openers.append(line.encode())
    # Many formats take a key in any case.
    by_name = (pattern for pattern in patterns if fnmatch.filter(map(str.lower, names), pattern.lower()))
    return first_match(path, patterns) or next(by_name, None)
