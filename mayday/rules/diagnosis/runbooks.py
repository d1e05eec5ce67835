"""Whether a runbook's passage is about an error. A search always finds something, so its best hit is not enough."""

import re

from mayday.rules.diagnosis.actions import stems

SHARED_WORDS = 3


def covers(passage: str, error: str) -> bool:
    """The two share several telling words, or all of the few that the error has. A shared status counts double."""
    said = re.sub(r"\S*/\S*", " ", error)
    words, statuses = stems(said), set(re.findall(r"(?<![\w.:,-])[45]\d\d\b", said))
    shared = len(words & stems(passage)) + 2 * sum(status in passage for status in statuses)
    return bool(words) and shared >= min(SHARED_WORDS, max(2, len(words)))
