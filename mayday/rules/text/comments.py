"""Whether an edit changes only comments or docstrings. Such an edit cannot heal anything."""

import ast
import contextlib
import re
import warnings
from collections.abc import Sequence

# A comment's marker is kept, since the wrong marker for a format is a real syntax error.
_COMMENT_MARK = re.compile(r"(^\s*(?:#(?=[\s#]|$)|//|;(?=[\s;])|--(?=\s))|\s(?:#|//)(?=\s))")


def only_comments_differ(path: str, old: Sequence[str], new: Sequence[str]) -> bool:
    if old == new:
        return False
    if path.endswith(".py"):
        with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return _python_code(old) == _python_code(new) and not any(line.startswith("#!") for line in {*old} ^ {*new})
    return len(old) == len(new) and all(
        a == b or _uncommented(a) == _uncommented(b) for a, b in zip(old, new, strict=True)
    )


def _uncommented(line: str) -> str:
    """A marker with a quote after it may stand inside a string, and so does not count."""
    found = _COMMENT_MARK.search(line, max(map(line.rfind, "\"'`")) + 1)
    return line[: found.end()] if found else line


def _python_code(lines: Sequence[str]) -> str:
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse("\n".join(lines))
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str):
            node.value.value = ""
    return ast.dump(tree)
