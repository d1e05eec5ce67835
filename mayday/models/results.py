"""A tool's result as a model reads it: short, and with a file's text exactly as a fix must quote it."""

import json
from typing import Any

from mayday.rules.value import clip

LONGEST_RESULT = 2400
_NOISE = {
    "undo",
    "finer",
    "cost",
    "at",
    "state",
    "seconds",
    "root",
    "whole_file",
    "proved_bad",
}  # for the built-in investigators


def _flat(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _item(item: Any) -> str:
    if not isinstance(item, dict):
        return _flat(item)
    kept = {key: value for key, value in item.items() if key not in _NOISE and value not in (None, "", [])}
    return ", ".join(
        f"{k}: {v:o}" if k == "mode" and isinstance(v, int) else f"{k}: {_flat(v)}" for k, v in kept.items()
    )


def _excerpt(result: dict[str, Any], limit: int) -> str:
    """Returns whole lines from the start, so that the model can ask for the rest."""
    lines: list[str] = []
    for line in result["lines"]:
        if lines and sum(map(len, lines)) + len(lines) + len(line) > limit:
            break
        lines.append(line)
    first, last = result["first_line"], result["first_line"] + len(lines) - 1
    span = f"lines {first}-{last}" if lines else "no lines here"
    return "\n".join([f"{result['path'] or 'names'}, {span} of {result['total_lines']}:", *lines])


def shown(result: dict[str, Any], limit: int = LONGEST_RESULT) -> str:
    if result.keys() >= {"lines", "first_line", "total_lines", "path"}:
        return _excerpt(result, limit)
    lines = []
    for key, value in result.items():
        if isinstance(value, list):
            lines += (
                [f"{key}:", *(f"- {clip(_item(item), limit // 2)}" for item in value)] if value else [f"{key}: none"]
            )
        elif key not in _NOISE and value is not False:
            lines.append(f"{key}: {_flat(value)}")
    return clip("\n".join(lines), limit)
