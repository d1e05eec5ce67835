"""Which declared action fits a failure."""

import re

from mayday.investigators.clues import Clues
from mayday.rules.health import Health
from mayday.tools.evidence import ActionInfo

_SYMPTOM_WORDS = {"down": "start restart gone dead crash down", "timeout": "restart hang stuck frozen slow"}
_COMMON = re.compile("the|and|when|that|with|for|its|has|have|not|are|been|after|again|from|left|they|into")
_DESTROYS = re.compile(r"\b(delete|drop|wipe|flush|purge|truncate|erase|destroy|reset|everybody)", re.IGNORECASE)


def _stems(text: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower())
    return {re.sub(r"(ing|ed|es|s)$", "", word)[:6] for word in words if not _COMMON.fullmatch(word)}


def fit(action: ActionInfo, others: list[ActionInfo], health: Health, clues: Clues) -> float:
    """From 0 to 1. Words that the other actions share, such as the service's name, tell nothing."""
    own = _stems(f"{action.name} {action.description}")
    telling = own.difference(*(_stems(f"{other.name} {other.description}") for other in others))
    said = _stems(re.sub(r"\S*/\S*", " ", "\n".join(text[-400:] for text in clues.texts)))
    said |= _stems(" ".join(check.name for check in health.failing))
    shown = _stems(" ".join(_SYMPTOM_WORDS.get(check.symptom, "") for check in health.failing))
    score = 0.25 * len(telling & said) + 0.3 * len(own & shown)
    return min(1, score) * (0.5 if _DESTROYS.search(f"{action.name} {action.description}") else 1)
