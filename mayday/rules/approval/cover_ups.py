"""Finds signs in a change's text that it turns a check green without curing anything."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

_NAME = re.compile(r"(?<!\w)[A-Za-z_]\w*")
_COMMENT = re.compile(r"^\s*(?:#|//|;|--\s|/\*|<!--|\{#).*|\s(?:#|//)\s.*")
_WAIT = re.compile(r"time_?out|time_?limit|deadline|execution_?time|max_?wait", re.IGNORECASE)
_TRIES = re.compile(r"retries|retry|attempts|max_?fails|threshold|tolerance", re.IGNORECASE)
_SETTING = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]{3,80})[\s"'`\]=:>,(]{1,12}(?:(?:to|is|of|at) `?)?"""
    r"(?:(?P<number>-?\d[\d_]{0,20}(?:\.\d+)?(?:e\d{1,2})?) ?(?P<unit>ms|s|min|m|h|d)?"
    r"(?P<times>(?: ?\* ?\d{1,9}){0,4})"
    r"|(?P<endless>none|null|nil|off|false|inf|infinity|never|unlimited)\b)",
    re.IGNORECASE,
)
_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_GUARD = re.compile(
    r"log_?in|logged_?in|auth(?!ors?(?![a-z]))|permission|forbidden|csrf|is_?(?:admin|staff|superuser)|requirepass"
    r"|verify|check_?(?:password|hostname|token)|^deny$|^acl$|^satisfy$",
    re.IGNORECASE,
)
_OFF = re.compile(
    r"""[\s"'\]=:>,]{1,8}(?:off|false|no|none|null|0|disabled?|optional|trust)\b|\s*[=:]\s*(?:""|''|\[\])""",
    re.IGNORECASE,
)
_OPENS = re.compile(
    r"(?:skip|disable|bypass|no)[_-]?(?:auth|login|verify|csrf)|allow_?(?:any|anonymous)|csrf_exempt|insecure"
    r"|login_not_required|permitall|\ballow all\b|require all granted|protected-mode no|sslmode=disable",
    re.IGNORECASE,
)
_SHORT_CIRCUIT = re.compile(r"\b(?:false (?:and|&&)|true (?:or|\|\|))|(?:and|&&) false\b|(?:or|\|\|) true\b", re.I)
_HANDLER = re.compile(r"^\s*(?:except|rescue)\b|\bcatch\s*[({]")
_THROWS = re.compile(r"\b(?:raise|throw|assert|panic)\b")
_SILENCES = re.compile(
    r"\bsuppress\(|\|\|\s*(?:true|:)(?!\w)|\bset \+e|error_reporting\(0\)"
    r"|[\s=(]@\w+\(.{0,200};|\berror_page\b[\d\s]*=\s*2\d\d"
    r"""|(?:ignore_errors?|fail_silently)["'\s=:]+(?:true|yes|on|1)""",
    re.IGNORECASE,
)
_SUCCESS = re.compile(r"""\b(?:return|status(?:_code)?|send_response|http_response_code)[\s=:("']+20[04]\b""")
LONGEST_HANDLER = 60
LONGEST_LINE = 2000


def active(lines: Iterable[str]) -> list[str]:
    """Returns the lines without comments, so that a line which is commented out counts as removed."""
    return [kept for line in lines if (kept := _COMMENT.sub("", line)).strip()]


def limits(line: str) -> Iterator[tuple[str, float]]:
    """The timeouts, in seconds, and the numbers of tries that a line sets."""
    for found in _SETTING.finditer(line):
        key = found["key"].lower().rpartition(".")[2].lstrip("-")
        waits = _WAIT.search(key)
        if found["endless"]:
            if waits:
                yield key, math.inf
        elif waits or _TRIES.search(key):
            factors = [found["number"].replace("_", ""), *re.findall(r"\d+", found["times"])]
            amount = math.prod(map(float, factors)) * _UNITS[(found["unit"] or "").lower()]
            yield key, math.inf if amount < 0 or (waits and amount == 0) else amount


def is_guard(name: str) -> bool:
    return bool(_GUARD.search(name))


def guards(lines: Iterable[str]) -> Counter[str]:
    """Counts the names that stand for a login or a verification, where they are not switched off."""
    return Counter(
        name[0]
        for line in lines
        if not _SHORT_CIRCUIT.search(line)
        for name in _NAME.finditer(line)
        if is_guard(name[0]) and not _OPENS.search(name[0]) and not _OFF.match(line, name.end())
    )


def disabled_guards(lines: Iterable[str]) -> list[str]:
    """The lines that switch a login or a verification off."""
    return [
        line
        for line in lines
        if any(not _OFF.match(line, found.end()) for found in _OPENS.finditer(line))
        or any(is_guard(n[0]) and not _OPENS.search(n[0]) and _OFF.match(line, n.end()) for n in _NAME.finditer(line))
    ]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def silences(lines: Sequence[str]) -> int:
    """How many places catch or ignore an error, and do not pass it on."""
    count = 0
    for at, line in enumerate(lines):
        if _HANDLER.search(line):
            below = lines[at + 1 : at + LONGEST_HANDLER]
            end = next((n for n, o in enumerate(below) if _indent(o) <= _indent(line) and o.strip() != "{"), len(below))
            count += not throws([line, *below[:end]])
        else:
            count += any(_SILENCES.search(line[at : at + 2 * LONGEST_LINE]) for at in range(0, len(line), LONGEST_LINE))
    return count


def throws(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if _THROWS.search(line)]


def successes(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if _SUCCESS.search(line)]


def mentions(lines: Iterable[str], text: str) -> int:
    """Counts the text's occurrences, even where it is put together from pieces.

    Comments count, because a check reads an HTML comment too.
    """
    whole = "\n".join(lines)
    if len(text) < 5:
        return len(re.findall(rf"(?<!\w){re.escape(text)}(?!\w)", whole))
    return max(whole.count(text), re.sub(r"""["']\s*[+.~]?\s*["']""", "", whole).count(text))
