"""Which declared action fits a failure."""

import re

from mayday.rules.diagnosis.clues import Clues
from mayday.rules.health import Health
from mayday.tools.api.evidence import ActionInfo

_SYMPTOM_WORDS = {"down": "start restart gone dead crash down", "timeout": "restart hang stuck frozen slow"}
_COMMON = re.compile(
    "the|and|when|that|with|for|its|has|have|not|are|been|after|again|from|left|they|into|every|all|any|out|can|cannot"
    "|was|will|this|you|error|errors|exit|service|server|answers|failed|file|files|did|does"
)
# An error and the action that ends it seldom use the same words: what the error says, and what the action would.
_TROUBLES = {
    r"read.?only|in recovery|not (?:the )?(?:master|primary|leader)": r"writ|promot|replic|primary|standby|read.?only",
    r"already (?:running|exists|started)|\bpid ?file|\.pid\b|lock ?file|\.lock\b|stale": r"\bpid|\block|stale|left",
    r"already in use|EADDRINUSE": r"orphan|stray|leftover|\bport\b|socket",
    r"\blocked|deadlock|lock (?:wait|timeout)": r"lock|transaction",
    r"no space|disk (?:is )?full|quota|ENOSPC": r"space|disk|rotat|prun|clean|temp",
    r"out of memory|\bOOM\b": r"memory|evict|cache",
    r"too many (?:conn|client)|pool|connection slots|connection limit": r"connection|pool|idle|session|client",
    r"maint[ea]|\b503\b|unavailable|no (?:live )?(?:server|backend)|disabled|drain|paused|suspended|stopped": (
        r"maint|enabl|resum|ready|drain|rotation|online|paus|back in"
    ),
    r"no such (?:table|column)|(?:relation|column) .* does not exist|migration": r"migrat|schema",
    r"certificate|token (?:has )?expired": r"certific|renew|token",
    r"corrupt|malformed|checksum|outdated": r"rebuil|repair|regenerat|reindex|cache",
    r"backlog|queue|jam": r"queue|backlog|jam|worker",
    r"\b50[24]\b|upstream|bad gateway": r"upstream|backend|worker",
}
_DESTROYS = re.compile(
    r"\b(delete|drop|wipe|flush|purge|truncate|erase|destroy|reset|everybody|discard)", re.IGNORECASE
)
_DISPOSABLE = re.compile(r"\b(cache|lock|pid|te?mp|stat|counter|socket|stale|idle|pool|connection)", re.IGNORECASE)


def _stems(text: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {re.sub(r"(ing|ed|es|e|s)$", "", word)[:6] for word in words if not _COMMON.fullmatch(word)}


def destroys(action: ActionInfo) -> bool:
    """By its own account it throws away something that will not come back by itself."""
    text = f"{action.name} {action.description}"
    return not action.reversible and bool(_DESTROYS.search(text)) and not _DISPOSABLE.search(text)


def fit(action: ActionInfo, others: list[ActionInfo], health: Health, clues: Clues) -> float:
    """From 0 to 1. Words that the other actions share, such as the service's name, tell nothing."""
    text = f"{action.name} {action.description}"
    own = _stems(text)
    telling = own.difference(*(_stems(f"{other.name} {other.description}") for other in others))
    said = _stems(re.sub(r"\S*/\S*", " ", clues.said))
    asked = _stems(" ".join(check.name for check in health.failing))
    shown = _stems(" ".join(_SYMPTOM_WORDS.get(check.symptom, "") for check in health.failing))
    troubles = sum(clues.says(sign) and bool(re.search(cure, text, re.IGNORECASE)) for sign, cure in _TROUBLES.items())
    # That it is down says less than why it is down.
    score = 0.2 * len(telling & said) + 0.1 * len(telling & asked) + 0.25 * min(3, len(own & shown)) + 0.5 * troubles
    if destroys(action):
        return min(1, score) / 2 if troubles or len(telling & said) > 1 else 0
    return min(1, score)
