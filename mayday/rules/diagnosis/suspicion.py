"""How strongly the errors point at each edit."""

import re
from collections.abc import Collection, Sequence

from mayday.rules.diagnosis.clues import DENIED, WORD, Clues
from mayday.rules.fixes.difference import Difference
from mayday.rules.health import Health
from mayday.rules.investigation.hypothesis import Lead

NAMED = 2.0  # from this score on, the errors point at an edit
_COMMENT = re.compile(r"\s*($|#(?!!|include|define)|//|;|--\s|/\*.*\*/\s*$|<!--.*-->\s*$)")
_PROSE = re.compile(r"\b[A-Z][a-z]+(?: [a-z]+){2}")
_COMPOUND = re.compile(r"\w[_.-]\w|[a-z][A-Z]")
_PAGE = re.compile(r"(?<![\w./-])/[a-z-]+(?![\w./-])")
_VALUE = re.compile(r"[\w.:/-]*\w")


def is_inert(difference: Difference) -> bool:
    short = max(len(difference.now), len(difference.healthy)) < 8  # a longer one is not shown whole
    return short and difference.line > 0 and all(map(_COMMENT.match, difference.now + difference.healthy))


def _tokens(*texts: str) -> set[str]:
    return {token for text in texts for pattern in (WORD, _VALUE) for token in pattern.findall(text)}


def changed_words(difference: Difference) -> set[str]:
    return {token for token in _tokens(*difference.now) ^ _tokens(*difference.healthy) if len(token) > 3}


class Suspicion:
    def __init__(self, health: Health, errors: Sequence[str], blamed: Collection[str] = ()) -> None:
        """`blamed` are the places of edits that a probe has found fault with."""
        self._blamed = blamed
        self._clues = Clues.of(health, errors)
        checks = health.failing
        # A page that a check fetched holds its title and footer whatever is wrong, and a frame quotes sound lines.
        own_words = [check.detail if check.status is None else check.detail.partition("\n")[0] for check in checks]
        self._words = Clues((*errors, *own_words)).spoken
        # The page that was asked for is in every error about it, so a word of its address counts only as an address.
        self._said = _tokens(_PAGE.sub(" ", self._words.text)) | set(_PAGE.findall(self._words.text))
        self._anywhere = _tokens(self._clues.text)
        self._failing = {word for check in checks for word in re.findall(r"[a-z]{3,}", check.name.lower())}

    def of(self, difference: Difference) -> float:
        if is_inert(difference):
            return -1
        clues, path, line = self._clues, difference.path, difference.line
        now, healthy = _tokens(*difference.now), _tokens(*difference.healthy)
        # A short value is in many an error by chance, so it counts only where the error quotes just that.
        changed = changed_words(difference) | {token for token in now - healthy if token in self._words.quoted}
        keys = {token for token in now & healthy & self._said if len(token) > 4}
        span = range(line, line + max(1, len(difference.now)))
        gaps = [min(abs(blamed - own) for own in span) for blamed in clues.lines_in(path)] if line else []
        whole = difference.whole_file
        around = set(re.findall(r"[a-z]+", " ".join((*difference.context, *difference.now, path)).lower()))
        signs = {
            "a probe blames it": 5 * (difference.place in self._blamed),
            "at the blamed line": (5, 2.5, 1.5, 1)[min(gaps)] if gaps and min(gaps) <= 3 else 0,
            "at a line blamed with no file": 1.5 * (line in clues.bare_lines and not gaps),
            "in a file that is named": (3 if whole else 1) * clues.mentions_file(path),
            "a changed name is in the error": self._named(changed, difference),
            "its key is in the error": 2 if any(_COMPOUND.search(key) for key in keys) else 1.0 * bool(keys),
            "access is denied": 3 * (difference.what == "mode" and clues.says(DENIED)),
            "a whole file is gone": 1.5 * (difference.what == "lost" and (whole or line == 1)),
            "near what a failing check is about": 0.3 * len(around & self._failing),
        }
        return sum(signs.values())

    def _named(self, changed: set[str], difference: Difference) -> float:
        """A plain word of a changed sentence is in many an error by chance, unless the error quotes it."""
        shared = changed & self._said
        if not shared:
            return 0.8 * bool(changed & self._anywhere)
        is_prose = any(_PROSE.search(line) for line in (*difference.now, *difference.healthy))
        by_chance = is_prose and all(word.isalpha() and word not in self._words.quoted for word in shared)
        return 0.8 if by_chance else 3

    def lead(self, difference: Difference, score: float) -> Lead:
        return Lead(
            named=score >= NAMED,
            hinted=self._words.mentions_file(difference.path),
            inert=is_inert(difference),
            cost=difference.cost,
            finer=difference.finer,
            needs=difference.needs,
        )
