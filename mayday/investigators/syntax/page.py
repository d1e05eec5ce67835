"""A file's lines, each split into its code and its comment, with what stands in quotes blanked out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mayday.rules.text.secrets import HANDLE

PAIRS = {"(": ")", "[": "]", "{": "}"}
OPENERS = {closer: opener for opener, closer in PAIRS.items()}
_STRING = r""""(?:\\.|[^"\\])*"|(?:(?<![A-Za-z])|(?<=\b[bfru])|(?='\w+'[)\]]))'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`"""
_INNER = r"/\*\s.*?\*/|<!--.*?-->|\{#.*?#\}|\\.|(?<=[A-Za-z])'(?=[a-z])"
_WHOLE_COMMENT = re.compile(r"\s*(?:;|/\*|\*(?:\s|/|$)|--\s|<!--)")


class Repair(NamedTuple):
    at: int  # an index into the lines
    new: str  # one line, or that line and another
    flaw: str
    likelihood: float
    speculative: bool = False  # if set, it is tried only when a parser accepts it


@dataclass(frozen=True)
class Line:
    text: str
    bare: str  # as long as the code, with `_` for each character between quotes

    @classmethod
    def of(cls, text: str, marks: str = r"#|//") -> "Line":
        if _WHOLE_COMMENT.match(text):
            return cls(text, "")
        bare = HANDLE.sub(lambda hit: "_" * len(hit[0]), text)
        for hit in re.finditer(rf"(?P<string>{_STRING})|{_INNER}|(?P<comment>(?:^|(?<=[\s;]))(?:{marks}))", bare):
            start, end = hit.span()
            if hit["comment"]:
                bare = bare[:start]
                break
            edge = bool(hit["string"])
            bare = bare[: start + edge] + "_" * (end - start - 2 * edge) + bare[end - edge :]
        return cls(text, bare.rstrip())

    @property
    def code(self) -> str:
        return self.text[: len(self.bare)]

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip(" \t"))]

    @property
    def depth(self) -> int:
        return len(self.indent.expandtabs(4))

    def spliced(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new + self.text[end:]

    def ending(self, new: str, dropped: int = 0) -> str:
        """Returns the line with `new` at the end of its code, before any comment."""
        return self.spliced(len(self.bare) - dropped, len(self.bare), new)

    @cached_property
    def loose_quotes(self) -> list[int]:
        return [hit.start() for hit in re.finditer(r"""(["'`])_*\1|(["'])""", self.bare) if hit[2]]

    @cached_property
    def loose_brackets(self) -> tuple[list[int], list[int]]:
        """Returns the positions of the brackets that never close, and of those that never opened."""
        opened: list[int] = []
        closed = []
        for at, char in enumerate(self.bare):
            if char in PAIRS:
                opened.append(at)
            elif char in PAIRS.values():
                partner = next((start for start in reversed(opened) if PAIRS[self.bare[start]] == char), None)
                if partner is None:
                    closed.append(at)
                else:
                    opened.remove(partner)
        return opened, closed


class Page:
    def __init__(self, path: str, texts: Sequence[str]) -> None:
        self.extension = path.rpartition("/")[2].rpartition(".")[2].lower()
        marks = {"py": "#", "css": "(?!)", "html": "(?!)", "xml": "(?!)", "js": "//", "ts": "//", "lua": "--"}
        self.lines = [Line.of(text, marks.get(self.extension, "#|//")) for text in texts]
        self.live = [at for at, line in enumerate(self.lines) if line.bare.strip()]
        self._rank = {at: rank for rank, at in enumerate(self.live)}

    def beside(self, at: int, step: int) -> Line | None:
        """Returns the line of code that is `step` lines after this one, or before it if `step` is negative."""
        rank = self._rank[at] + step
        return self.lines[self.live[rank]] if 0 <= rank < len(self.live) else None

    def peers(self, at: int) -> list[Line]:
        """The nearest other lines of code that neither open nor close a block."""
        rank = self._rank[at]
        near = (self.lines[other] for other in self.live[max(0, rank - 12) : rank + 13] if other != at)
        return [line for line in near if not is_frame(line)]

    @cached_property
    def names(self) -> Counter[str]:
        return Counter(name for line in self.lines for name in re.findall(r"[A-Za-z]\w*", line.bare))

    def surplus(self, opener: str) -> int:
        return self._surpluses[opener]

    @cached_property
    def _surpluses(self) -> dict[str, int]:
        code = "".join(line.bare for line in self.lines)
        return {opener: code.count(opener) - code.count(closer) for opener, closer in PAIRS.items()}


def is_frame(line: Line) -> bool:
    return bool(re.search(r"[{(\[}]$|^\s*(?:[)\]}]+$|\[.*\]$|<)", line.bare))
