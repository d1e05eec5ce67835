"""The statuses of an incident."""

from typing import Literal

Status = Literal[
    "investigating",
    "awaiting_approval",
    "verifying",
    "resolved",
    "recovered",
    "inconclusive",
    "needs_attention",
    "reported",
    "dismissed",
]
CLOSED = frozenset({"resolved", "recovered", "reported", "dismissed"})
ANSWERABLE = frozenset({"inconclusive", "needs_attention"})  # a person may re-investigate or dismiss
