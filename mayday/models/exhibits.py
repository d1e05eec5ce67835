"""A claim and the passages that it cites, as a rival, the Judge and the Reviewer read them."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mayday.models.briefing import changed_lines
from mayday.models.results import shown
from mayday.rules.investigation.contract import EXTERNAL
from mayday.rules.text.excerpts import around
from mayday.rules.value import clip

SHORTEST_EXHIBIT, LONGEST_EXHIBIT = 200, 2400
MOST_VALUES = 12
_VALUE = re.compile(r"\w+(?:[.-]\w+)*")


@dataclass(frozen=True)
class Exhibit:
    """A finished tool call."""

    id: str
    name: str
    arguments: dict[str, Any]
    result: dict[str, Any]

    def quoted(self, limit: int, hints: Sequence[str]) -> str:
        arguments = clip(json.dumps(self.arguments, ensure_ascii=False), 100)
        return f"[{self.id}] {self.name} {arguments}:\n{around(shown(self.result), limit, hints)}"

    @property
    def found(self) -> str:
        """What the call found, without what its result only repeats of the question."""
        if self.result.keys() >= {"lines", "path"}:  # its heading repeats the line numbers that were asked for
            return "\n".join([self.result["path"], *self.result["lines"]])
        text = shown(_without_echoes(self.result))
        if EXTERNAL in self.name:  # another server's "nothing found for X" cannot be told from a hit
            asked = {value.lower() for value in _VALUE.findall(" ".join(map(str, self.arguments.values())))}
            return _VALUE.sub(lambda value: "" if value[0].lower() in asked else value[0], text)
        return text


def _without_echoes(value: Any) -> Any:
    """Drops line numbers, and each name that `similar_names` was asked about and found nowhere."""
    if isinstance(value, list):
        return [_without_echoes(each) for each in value]
    if not isinstance(value, dict):
        return value
    is_unknown = "near" in value and not any(value.get(key) for key in ("uses", "mentioned", "is_file"))
    dropped = ("line", "name") if is_unknown else ("line",)
    return {key: _without_echoes(each) for key, each in value.items() if key not in dropped}


def _values(diff: str, sign: str) -> list[str]:
    return list(
        dict.fromkeys(value for line in changed_lines(diff) if line[0] == sign for value in _VALUE.findall(line))
    )


def new_values(diff: str) -> list[str]:
    """Returns the words and numbers that a diff adds, and that the lines which it removes did not hold."""
    removed = set(_values(diff, "-"))
    return [value for value in _values(diff, "+") if value not in removed]


def unsourced(diff: str, exhibits: Sequence[Exhibit], failure: str) -> list[str]:
    """Returns the diff's new values that neither a passage nor the failure holds. They may be made up."""
    sources = "\n".join([failure, *(each.found for each in exhibits)])
    return [v for v in new_values(diff) if not re.search(rf"(?<!\w)(?<!\d\.){re.escape(v)}(?!\w|\.\d)", sources)]


def passages(exhibits: Sequence[Exhibit], room: int, diff: str = "", claim: str = "") -> list[str]:
    """Quotes every exhibit in about `room` characters in all, each cut around what the diff and the claim name."""
    limit = max(SHORTEST_EXHIBIT, min(LONGEST_EXHIBIT, room // max(1, len(exhibits))))
    named = [word for word in _VALUE.findall(claim) if not word.isalpha()]  # paths, addresses, numbers and keys
    hints = [value for value in (*_values(diff, "+"), *_values(diff, "-"), *named) if len(value) > 1][:40]
    return [each.quoted(limit, hints) for each in exhibits]


def evidence(exhibits: Sequence[Exhibit], room: int, diff: str, claim: str, failure: str = "") -> str:
    lines = passages(exhibits, room, diff, claim) or ["none"]
    if lacking := unsourced(diff, exhibits, failure):
        listed = ", ".join(clip(value, 60) for value in lacking[:MOST_VALUES])
        lines.append(f"The fix adds these words or values, which none of this evidence holds: {listed}")
    return "\n".join(lines)
