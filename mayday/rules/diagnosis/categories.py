"""Classifying a failure."""

import functools
import re
from collections.abc import Sequence

from mayday.rules.health import Health
from mayday.rules.value import short_hash

USUAL_LINE = 300
_VARYING = re.compile(r"\b(?:[A-Z][a-z]{2}\b|[^\W\d]*+\d\w*)")
_SIGNS = {
    "permission": r"permission denied|forbidden|unauthori[sz]ed|not permitted|authentication|\b40[13]\b",
    "capacity": r"exhausted|too many|out of memory|\boom\b|no space|pool|quota",
    "data": r"database|sql|no such (table|column)|deadlock|constraint",
    "dependency": r"upstream|bad gateway|\b50[24]\b|connection (refused|reset)|unreachable|name resolution",
    "code": r"traceback|exception|fatal error|undefined|syntax ?error|template",
}


def classify(health: Health, errors: Sequence[str]) -> str:
    symptoms = {check.symptom for check in health.failing}
    if not symptoms:
        return "alert"
    if symptoms <= {"down", "reload"}:
        return "down"
    if symptoms <= {"timeout", "slow"}:
        return "slow"
    if symptoms <= {"stale"}:
        return "stale"
    if symptoms <= {"certificate"}:
        return "permission"
    if symptoms <= {"disk"}:
        return "capacity"
    # The last line of an error names its cause; the lines before it are only the way there.
    causes = [error.strip().rpartition("\n")[2] for error in errors[:3]] + [health.summary]
    for text in ("\n".join(causes), "\n".join(errors[:3])):
        for category, sign in _SIGNS.items():
            if re.search(sign, text, re.IGNORECASE):
                return category
    return "response"


def error_shape(error: str) -> str:
    """An error without its times, ids and counts."""
    lines = error.strip().split("\n")
    return "\n".join(_usual_shape(line) if len(line) < USUAL_LINE else _shape(line) for line in lines)


def _shape(line: str) -> str:
    return _VARYING.sub("#", line)


_usual_shape = functools.lru_cache(1024)(_shape)  # a failing service logs the same traceback for every request


def error_signature(errors: Sequence[str]) -> str:
    return short_hash(*sorted({error_shape(error.strip().rpartition("\n")[2]) for error in errors[:3]}))
