"""What error messages point at: files, lines and names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mayday.rules.hypothesis import Brief

_PATH = r"[\w./@+-]*[\w-]"
_PLACES = (
    re.compile(rf"(?P<path>{_PATH})[\"'`\]]?(?::|\(|,? (?:on |at |near |in )?line:? )(?P<line>\d+)\b"),
    re.compile(
        rf"\bline:? (?P<line>\d+)(?:, col\w* \d+)? (?:of|in) (?:\w+ )?(?:file:? )?[\"'`]?(?P<path>{_PATH})", re.I
    ),
)
_QUOTED = re.compile(r"""(?<!\w)["'`‘«]([^"'`’»\n]{2,120})["'`’»]""")  # noqa: RUF001 (compilers quote so)
WORD = re.compile(r"[A-Za-z_][\w-]*\w")


class Place(NamedTuple):
    path: str
    line: int


def names_file(mention: str, path: str) -> bool:
    """Whether a path from an error can mean this watched file: one is the end of the other."""
    mention = re.sub(r"^(\.{0,2}/)+", "", mention)
    return f"/{mention}".endswith(f"/{path}") or f"/{path}".endswith(f"/{mention}")


@dataclass(frozen=True)
class Clues:
    texts: tuple[str, ...]

    @classmethod
    def of(cls, brief: Brief, more: Iterable[str] = ()) -> "Clues":
        return cls(tuple(dict.fromkeys([*brief.errors, *more, *(check.detail for check in brief.health.failing)])))

    @cached_property
    def text(self) -> str:
        return "\n".join(self.texts)

    @cached_property
    def places(self) -> list[Place]:
        """The place nearest to each error first."""
        found = []
        for text in self.texts:
            hits = sorted((hit for pattern in _PLACES for hit in pattern.finditer(text)), key=lambda hit: hit.start())
            places = [Place(hit["path"], int(hit["line"])) for hit in hits if re.search(r"[A-Za-z]", hit["path"])]
            found += places[::-1] if "most recent call last" in text else places
        return list(dict.fromkeys(found))

    @cached_property
    def bare_lines(self) -> list[int]:
        return [int(number) for number in dict.fromkeys(re.findall(r"\bline:? (\d+)", self.text, re.I))]

    @cached_property
    def paths(self) -> set[str]:
        return {path for path in re.findall(_PATH, self.text) if re.search(r"[./]", path)}

    @cached_property
    def words(self) -> set[str]:
        return set(WORD.findall(self.text))

    @cached_property
    def quoted(self) -> list[str]:
        return list(dict.fromkeys(_QUOTED.findall(self.text)))

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text, re.IGNORECASE))

    def mentions_file(self, path: str) -> bool:
        return any(names_file(mention, path) for mention in self.paths)

    def lines_in(self, path: str) -> list[int]:
        return [place.line for place in self.places if names_file(place.path, path)]
