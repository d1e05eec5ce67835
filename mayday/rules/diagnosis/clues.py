"""What error messages point at: files, lines and names."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mayday.rules.health import Health
from mayday.rules.text.spelling import names_in

_PATH = r"(?<![\w./@+-])[\w./@+-]*[\w-]"
_PLACES = (
    re.compile(rf"(?P<path>{_PATH})[\"'`\]>]?(?::|\(|\[|, ?(?=\d+[,:)]))(?P<line>\d+)\b(?!\.\d)"),
    re.compile(
        rf"(?P<path>{_PATH})[\"'`\])>]?[,:]?\s+[(\[]?(?:on |at |near |in |around )?line[:= ] *(?P<line>\d+)", re.I
    ),
    re.compile(
        rf"\bline:? (?P<line>\d+)(?:,? col\w* \d+)?,? (?:of|in|from) (?:\w+ )?(?:file:? )?[\"'`]?(?P<path>{_PATH})",
        re.I,
    ),
)
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{1,200})"|['`‘«]([^'`’»\n]{1,200})['`’»])""")  # noqa: RUF001 (compilers quote so)
_FRAME = re.compile(r"\s+(?:at |from |File )|Traceback \(|#\d+ |\s*[~^]+\s*$")
_ACCESS = re.compile(
    r'^.*"[A-Z]+ /\S* HTTP/[\d.]+" \d{3}\b.*|"[A-Z]+ /\S* HTTP/[\d.]+"|\b(?:request|referr?er|host|server|client): \S+'
)
_CHOICES = re.compile(
    r"(?:did you mean|perhaps you meant|maybe you meant|must be|should be|one of|expect(?:ed|ing|s)\b"
    r"|supports|looking for"
    r"|(?<!not a )\b(?:valid|available|allowed|possible|accepted|supported) \w+s\b|choices|choose from)"
    r"(.*?)(?=\b(?:but|got|found|saw|not|in /|instead)\b|$)",
    re.IGNORECASE | re.MULTILINE,
)
WORD = re.compile(r"[A-Za-z_][\w-]*\w")
DENIED = r"permission|forbidden|denied|\b403\b|EACCES|not (?:executable|readable)|unreadable"


class Place(NamedTuple):
    path: str
    line: int


def names_file(mention: str, path: str) -> bool:
    """Whether a path from an error can mean this watched file: one is the end of the other."""
    mention = re.sub(r"^(\.{0,2}/)+", "", re.sub(r"/\./|/[\w-]+/\.\./|//", "/", mention))
    return f"/{mention}".endswith(f"/{path}") or f"/{path}".endswith(f"/{mention}")


def _quoted(text: str) -> list[str]:
    return list(dict.fromkeys(double or single for double, single in _QUOTED.findall(text)))


def _places(text: str) -> list[Place]:
    """Innermost first: a traceback ends there, and so does one line that follows a chain of includes."""
    hits = sorted((hit for pattern in _PLACES for hit in pattern.finditer(text)), key=lambda hit: hit.start())
    hits = [hit for hit in hits if re.search(r"[A-Za-z]", hit["path"])]
    hits.sort(key=lambda hit: (text.count("\n", 0, hit.start()), -hit.start()))
    places = [Place(hit["path"], int(hit["line"][:9])) for hit in hits]
    return places[::-1] if "most recent call last" in text else places


@dataclass(frozen=True)
class Clues:
    texts: tuple[str, ...]  # newest first

    @classmethod
    def of(cls, health: Health, errors: Iterable[str]) -> "Clues":
        return cls(tuple(dict.fromkeys([*errors, *(check.detail for check in health.failing)])))

    @cached_property
    def text(self) -> str:
        return "\n".join(self.texts)

    @cached_property
    def said(self) -> str:
        """The programs' own words: no stack frames, no source lines that frames quote, and no requests."""
        kept: list[str] = []
        in_frame = False
        for line in self.text.split("\n"):
            in_frame = bool(_FRAME.match(line)) or (in_frame and line.startswith("    "))
            if not in_frame:
                kept.append(_ACCESS.sub(" ", line))
        return "\n".join(dict.fromkeys(kept))

    @property
    def spoken(self) -> "Clues":
        """The clues of `said` alone."""
        return Clues((self.said,))

    @cached_property
    def places(self) -> list[Place]:
        """The place nearest to each error first."""
        return list(dict.fromkeys(place for text in self.texts for place in _places(text)))

    @cached_property
    def bare_lines(self) -> list[int]:
        """Lines that a message gives with no file."""
        numbers = re.findall(r"\bline[:= ] *(\d{1,9})", self.said, re.IGNORECASE)
        placed = {place.line for place in _places(self.said) if re.search(r"[./]", place.path)}
        return [number for number in dict.fromkeys(map(int, numbers)) if number not in placed]

    @cached_property
    def paths(self) -> list[str]:
        return [path for path in dict.fromkeys(re.findall(_PATH, self.text)) if re.search(r"[./]", path)]

    @cached_property
    def words(self) -> set[str]:
        return set(WORD.findall(self.text))

    @cached_property
    def quoted(self) -> list[str]:
        return _quoted(self.said)

    def quoted_beside(self, line: int) -> list[str]:
        """What is quoted in the same breath as a line's number."""
        return _quoted("\n".join(re.findall(rf"(?im)^.*\bline[:= ] *{line}\b.*$", self.said)))

    def freshness(self, name: str) -> float:
        """From 1 down. With no healthy patrol to mark them, the logs also hold errors from before the failure."""
        age = next((age for age, text in enumerate(self.texts) if name in text), 0)
        return 1 - 0.07 * min(max(age - 1, 0), 3)

    @cached_property
    def echoed(self) -> list[str]:
        """What may be a line of a file: a line above a caret, or several words in quotes."""
        above = re.findall(r"(?m)^(?:\s*(?:\d+ \||>+|LINE \d+:))?(.*\S.*)\n[\s|~-]*\^[~^\s]*$", self.text)
        marked = re.findall(r"(?m)^>+ +['\"]?(.*?)['\"]?$", self.text)
        quoted = [text.removesuffix("\\n") for text in self.quoted if re.search(r"\S[ =]\S", text)]
        return list(dict.fromkeys(text.strip() for text in (*marked, *above, *quoted) if len(text.strip()) > 3))

    @cached_property
    def offered(self) -> list[str]:
        """The names that a message gives as right: its list of choices, or its "did you mean"."""
        return names_in(" ".join(re.sub(r"(?<!\S)\S?/\S*/\S+", " ", part) for part in _CHOICES.findall(self.said)))

    @cached_property
    def suggested(self) -> list[str]:
        return re.findall(r"(?i)you meant?\W{1,6}([\w.-]*\w)", self.said)

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.said, re.IGNORECASE))

    def mentions_file(self, path: str) -> bool:
        return any(names_file(mention, path) for mention in self.paths)

    def lines_in(self, path: str) -> list[int]:
        return [place.line for place in self.places if names_file(place.path, path)]
