"""Whether a runbook's passage is about an error. A search always finds something, so its best hit is not enough."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mayday.rules.diagnosis.actions import ActionInfo, stems

SHARED_WORDS = 3
_WARNS = re.compile(r"\b(never|not|cannot|don't|avoid)\b", re.IGNORECASE)


class Advice(NamedTuple):
    step: str  # it quotes the passage
    actions: Sequence[str]


def covers(passage: str, error: str, checks: str) -> bool:
    """The two share several telling words, or all of the few that the error has.

    A shared status counts double, and the names of the failing checks count too.
    """
    said = re.sub(r"\S*/\S*", " ", error)
    words, statuses = stems(said), set(re.findall(r"(?<![\w.:,-])[45]\d\d\b", said))
    shared = len((words | stems(checks)) & stems(passage)) + 2 * sum(status in passage for status in statuses)
    return bool(words) and shared >= min(SHARED_WORDS, max(2, len(words)))


def advised(passage: str, actions: Sequence[ActionInfo]) -> list[str]:
    """The names of the actions that a passage tells its reader to run. A sentence that warns of one does not count."""
    advice = [sentence for sentence in re.split(r"(?<=[.;])\s", passage) if not _WARNS.search(sentence)]
    return [each.name for each in actions if any(f"`{each.name}`" in text or each.command in text for text in advice)]
