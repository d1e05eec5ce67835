"""What a name is, and how near two names are."""

import re

from rapidfuzz.distance import OSA

LONGEST_NAME = 80
_DOTTED = re.compile(r"\w+(?:[.-]\w+)*")
_LETTER = re.compile(r"[^\W\d_]")
_NO_DIGITS = str.maketrans("", "", "0123456789")


def distance(one: str, other: str, limit: int = 2) -> int:
    """Counts the edits between two names, up to `limit + 1`. Swapping two neighbouring characters is one edit."""
    return int(OSA.distance(one, other, score_cutoff=limit))


def slips(one: str, other: str) -> int | None:
    """Counts the typos between two names, ignoring case. Returns None if they are too far apart for their length."""
    one, other = one.lower(), other.lower()
    limit = 2 if len(one) >= 6 and len(other) >= 6 else 1
    if abs(len(one) - len(other)) > limit or (steps := distance(one, other, limit)) > limit:
        return None
    numbered = one.translate(_NO_DIGITS) == other.translate(_NO_DIGITS)  # node1 is no misspelling of node2
    if (steps and numbered) or (max(len(one), len(other)) < 3 and sorted(one) != sorted(other)):
        return None
    return steps


def names_in(text: str) -> list[str]:
    """Returns each whole name, then its parts between dots and hyphens. A program may look up any of them."""
    found = []
    for whole in dict.fromkeys(_DOTTED.findall(text)):
        found.append(whole)
        if "." in whole or "-" in whole:
            found += [*whole.split("."), *re.split(r"[.-]", whole)]
    return [name for name in dict.fromkeys(found) if 1 < len(name) <= LONGEST_NAME and _LETTER.search(name)]


def standing_alone(name: str) -> re.Pattern[str]:
    return re.compile(rf"{re.escape(name)}(?<!\w{re.escape(name)})(?!\w)")  # the literal first, which is far quicker
