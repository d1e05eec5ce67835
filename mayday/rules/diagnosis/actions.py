"""Which declared action fits a failure."""

import re
from collections.abc import Sequence

from mayday.rules.diagnosis.clues import Clues
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.endpoints import product_named
from mayday.rules.health import Health
from mayday.rules.value import Value

POINTED = 0.4  # an action that fits less well than this is a guess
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
    r"\b(delete|drop|wipe|flush|purge|truncate|erase|destroy|reset|everybody|discard|(log|sign).?out|all user"
    r"|restore\b.{0,40}\b(backup|dump|snapshot))",
    re.IGNORECASE,
)
_STARTS = re.compile(r"(?<![a-z])(?:(?:re)?start(?!ed)|up\b|revive|bounce)", re.IGNORECASE)
_DISPOSABLE = re.compile(r"\b(cache|lock|pid|te?mp|stat|counter|socket|stale|idle|pool|connection)", re.IGNORECASE)


class ActionInfo(Value):
    name: str
    description: str
    command: str
    reversible: bool


def stems(text: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", text).lower())
    return {re.sub(r"(ing|ed|es|e|s)$", "", word)[:6] for word in words if not _COMMON.fullmatch(word)}


def destroys(action: ActionInfo) -> bool:
    """By its own account it throws away something that will not come back by itself."""
    text = f"{action.name} {action.description}"
    return not action.reversible and bool(_DESTROYS.search(text)) and not _DISPOSABLE.search(text)


def starts(action: ActionInfo) -> bool:
    """It starts or restarts a program. Naming a database does not make a migration or a failover its cure."""
    return bool(_STARTS.search(f"{action.name} {action.command}") or _STARTS.match(action.description))


def fit(action: ActionInfo, others: list[ActionInfo], health: Health, clues: Clues) -> float:
    """From 0 to 1. Words that the other actions share, such as the service's name, tell nothing."""
    text = f"{action.name} {action.description}"
    own = stems(text)
    telling = own.difference(*(stems(f"{other.name} {other.description}") for other in others))
    said = stems(re.sub(r"\S*/\S*", " ", clues.said))
    asked = stems(" ".join(check.name for check in health.failing))
    shown = stems(" ".join(_SYMPTOM_WORDS.get(check.symptom, "") for check in health.failing))
    troubles = sum(clues.says(sign) and bool(re.search(cure, text, re.IGNORECASE)) for sign, cure in _TROUBLES.items())
    # That it is down says less than why it is down.
    score = 0.2 * len(telling & said) + 0.2 * len(telling & asked) + 0.25 * min(3, len(own & shown)) + 0.5 * troubles
    if destroys(action):
        return min(1, score) / 2 if troubles or len(telling & said) > 1 else 0
    return min(1, score)


def pointed_at(actions: Sequence[ActionInfo], leading: Finding | None, health: Health, clues: Clues) -> tuple[str, ...]:
    """The names of the actions that the evidence points at, the best first. A dependency gets one at most."""
    fits = {each.name: fit(each, [other for other in actions if other != each], health, clues) for each in actions}
    ranked = sorted(actions, key=lambda each: -fits[each.name])
    if leading and leading.layer in ("dependency", "process"):
        # "Restart Redis" is meant neither for PostgreSQL nor for the service's own process.
        named = {each.name: product_named(f"{each.name} {each.command}") for each in ranked}
        ranked = [each for each in ranked if not (product := named[each.name]) or product.name == leading.product]
    if leading is None or leading.cure_words is None:
        return tuple(each.name for each in ranked if fits[each.name] >= POINTED)
    texts = {
        each.name: f"{each.name} {each.description} {each.command}".lower() for each in ranked if not destroys(each)
    }
    starting = [each.name for each in ranked if each.name in texts and starts(each)]
    meant = [name for word in leading.cure_words for name in texts if word.lower() in texts[name]]
    meant += [name for word in leading.restart_words for name in starting if word.lower() in texts[name]]
    return tuple(meant[:1] if leading.layer == "dependency" else dict.fromkeys(meant))
