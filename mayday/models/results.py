"""A tool's result as a model reads it: short, and with a file's text exactly as a fix must quote it."""

import json
from collections.abc import Collection
from typing import Any

from mayday.models.briefing import NO_BASELINE
from mayday.rules.text.excerpts import around

LONGEST_RESULT = 2400
# What only Mayday itself needs, by the list that marks a tool's result: keys beside that list, and keys of its items.
# The same words mean something else in other results, such as the `state` of a systemd unit.
_BESIDE = {"checks": {"at", "state"}, "files": {"root"}, "differences": {"baseline"}}
_WITHIN = {"checks": {"seconds"}, "differences": {"undo", "finer", "needs", "cost", "whole_file", "proved_bad"}}


def _flat(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _item(item: Any, noise: Collection[str]) -> str:
    if not isinstance(item, dict):
        return _flat(item)
    kept = {key: value for key, value in item.items() if key not in noise and value not in (None, "", [])}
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


def _first(lines: list[str], limit: int) -> str:
    """Keeps whole items from the start, where each tool puts what matters most, and says how many are left out."""
    kept = [around(line, limit) for line in lines[:1]]
    for line in lines[1:]:
        if sum(map(len, kept)) + len(kept) + len(line) > limit:
            kept.append(f"({len(lines) - len(kept)} more did not fit; ask for less, or more exactly)")
            break
        kept.append(line)
    return "\n".join(kept)


def shown(result: dict[str, Any], limit: int = LONGEST_RESULT) -> str:
    if result.keys() >= {"lines", "first_line", "total_lines", "path"}:
        return _excerpt(result, limit)
    if result.get("baseline") is False:
        return NO_BASELINE
    lines, noise = [], {key for name in result for key in _BESIDE.get(name, ())}
    for key, value in result.items():
        if key == "logs" and not value:  # they were not asked for, which must not read as "there are none"
            continue
        if isinstance(value, list):
            lines += (
                [f"{key}:", *(f"- {around(_item(item, _WITHIN.get(key, ())), limit // 2 - 20)}" for item in value)]
                if value
                else [f"{key}: none"]
            )
        elif key not in noise and value is not False:
            lines.append(f"{key}: {_flat(value)}")
    return _first(lines, limit)
