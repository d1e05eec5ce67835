"""Decides when a log that has gone quiet shows that the pages which failed work again."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import pairwise
from urllib.parse import unquote, urlsplit

MAIN_SHARE = 0.2  # a page with this share of the failures must itself be asked for again
LUCK = 0.01
MOST_PASSES = 30
MOST_PAGES = 200
STEADY_SIGHTINGS = 5
_ID = re.compile(r"(?<=/)(?:\d+|[0-9a-fA-F-]{16,})(?=/|$)")


def page_of(target: str) -> str:
    """A request's page: its path, without the ids in it."""
    return _ID.sub("*", target.partition("?")[0][:200]).rstrip("/") or "/"


@dataclass
class _Page:
    failures: int = 0
    passes: int = 0  # those that a failure followed with no change between, so that they were luck
    streak: int = 0  # the passes since its last failure and the last change
    example: str | None = None  # a GET that failed


@dataclass
class FailedPages:
    """The pages on which a check has seen failures, and how they have fared since."""

    pages: dict[str, _Page] = field(default_factory=dict)

    def failed(self, page: str, example: str | None = None) -> None:
        if page in self.pages or len(self.pages) < MOST_PAGES:
            known = self.pages.setdefault(page, _Page())
            known.failures, known.passes, known.streak = known.failures + 1, known.passes + known.streak, 0
            known.example = example or known.example

    def passed(self, page: str) -> None:
        if page in self.pages:
            self.pages[page].streak += 1

    def changed(self) -> None:
        """What passed before a change says nothing about the service after it."""
        for known in self.pages.values():
            known.streak = 0

    def _groups(self) -> list[list[str]]:
        """Each main page alone. A failure that is spread over many pages is one group, which any of them can test."""
        total = sum(known.failures for known in self.pages.values())
        main = [[page] for page, known in self.pages.items() if known.failures >= MAIN_SHARE * total]
        return main or ([sorted(self.pages, key=lambda page: -self.pages[page].failures)] if self.pages else [])

    def _is_cleared(self, group: list[str]) -> bool:
        known = [self.pages[page] for page in group]
        needed = passes_needed(sum(each.failures for each in known), sum(each.passes for each in known))
        return sum(each.streak for each in known) >= needed

    def untested(self) -> list[str]:
        return [page for group in self._groups() if not self._is_cleared(group) for page in group]


def passes_needed(failures: int, passes: int) -> int:
    """One pass clears a page that always failed. Any other needs a run that luck gives less than once in 100."""
    if not passes:
        return 1
    return min(MOST_PASSES, math.ceil(math.log(LUCK) / math.log((passes + 1) / (passes + failures + 1))))


def was_steady(sightings: Sequence[float], until: float, max_age: float) -> bool:
    """Whether a line came so regularly, right up to a change, that a silence of `max_age` after it is no accident."""
    if len(sightings) < STEADY_SIGHTINGS:
        return False
    longest_gap = max(later - earlier for earlier, later in pairwise(sightings[-STEADY_SIGHTINGS:]))
    return longest_gap < max_age and until - sightings[-1] <= longest_gap


def address_to_repeat(target: str, allowed: Sequence[str]) -> str | None:
    """The address for a logged request, if a glob allows it. A stranger wrote the request, so it picks no host."""
    path, _, query = target.partition("?")
    plain = unquote(unquote(path))
    if not re.fullmatch(r"/[!-~]{0,2000}", target) or "#" in target or re.search(r"\.\.|//|[\\;]", plain):
        return None
    for glob in map(urlsplit, allowed):
        if fnmatchcase(plain, unquote(glob.path) or "/") and fnmatchcase(query, glob.query):
            return f"{glob.scheme}://{glob.netloc}{target}"
    return None
