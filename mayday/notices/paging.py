"""PagerDuty wakes people, so it hears only that a person is needed, and that the incident has ended."""

from urllib.parse import urlencode

from mayday.config.outside import Notify
from mayday.notices.message import Message
from mayday.rules.status import CLOSED

# Every other event pages, so that a new kind of trouble is never missed.
NEED_NOBODY = frozenset({"opened", "diagnosis", "first_write", "proposed", "taken_over", "warning"}) | CLOSED
# A repeat of an open alert's key pages nobody, so each of these needs has an alert of its own.
_KEY_ENDINGS = {
    "needs_approval": "/approval",
    "reminder": "/approval",
    "needs_attention": "/attention",
    "trouble": "/trouble",
}
# Each of these is a new need, so the alert of an earlier one is resolved first.
_PAGES_AGAIN = ("needs_approval", "inconclusive", "needs_attention")


def is_pager(target: Notify) -> bool:
    return target.kind == "apprise" and target.url.lower().startswith("pagerduty://")


def wants(target: Notify, event: str) -> bool:
    """Whether the target is sent this event. A pager always gets the ending, or its alert would stay open."""
    if is_pager(target) and event in CLOSED:
        return True
    if target.events is not None:
        if event == "trouble":  # a list from before this event existed must not make Mayday's own failure silent
            return not NEED_NOBODY.issuperset(target.events) or "opened" in target.events
        return event in target.events
    return not (is_pager(target) and event in NEED_NOBODY)


def urls(target: Notify, message: Message) -> list[str]:
    """The Apprise URLs that raise or resolve this notice's alerts, in order. A `dedup` in the target's URL is kept."""
    base, _, query = target.url.partition("?")
    settings = [each for each in query.split("&") if each and not each.startswith("action=")]
    incident = message.id if message.event == "test" else message.incident.get("id") or message.id

    def url(action: str, ending: str = "") -> str:
        has_key = any(each.startswith("dedup=") for each in settings)
        ours = {"action": action} | ({} if has_key else {"dedup": incident + ending})
        return f"{base}?{'&'.join([*settings, urlencode(ours)])}"

    if message.event == "test":
        return [url("trigger"), url("resolve")]
    asked_for = message.event == "reported" and "reported" in (target.events or ())
    if message.event in CLOSED and not asked_for:
        return list(dict.fromkeys(url("resolve", ending) for ending in ("", *_KEY_ENDINGS.values())))
    actions = ("resolve", "trigger") if message.event in _PAGES_AGAIN else ("trigger",)
    return [url(action, _KEY_ENDINGS.get(message.event, "")) for action in actions]
