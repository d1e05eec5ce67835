"""What a notice says, in each target's form. An incident's text comes from logs, so it must stay text."""

import re
from typing import Any

from mayday.rules.value import Value, clip

HEADLINES = {
    "opened": "an incident has opened",
    "needs_approval": "a fix needs approval",
    "reminder": "a fix still needs approval",
    "inconclusive": "inconclusive, a person is needed",
    "needs_attention": "needs attention",
    "reported": "an alert was investigated, and nothing was changed",
    "test": "a test notice",
}
SLACK_SECTION = 3000
LONGEST_TEXT = 1000
LONGEST_DIFF = 2000
_MENTION = re.compile(r"(?<=<)(?=[@!#])|(?<=@)(?=everyone|here|channel|all|room)")


class Message(Value):
    """The content of a notice. It is also the body of a webhook."""

    id: str  # the same in every attempt, so that a receiver can drop a repeat
    event: str
    incident: dict[str, Any]
    link: str | None = None

    @property
    def title(self) -> str:
        return f"Mayday, {self.incident['service']}: {HEADLINES.get(self.event, self.event)}"

    @property
    def text(self) -> str:
        told = (self.incident["summary"], "" if self.event == "opened" else self.incident["reason"])
        return _printable("\n".join(clip(text, LONGEST_TEXT) for text in told if text))

    @property
    def diff(self) -> str:
        return _printable(clip(self.incident["approval"]["diff"], LONGEST_DIFF)) if self.incident["approval"] else ""


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() or char in "\n\t" else " " for char in text).strip()


def as_text(message: Message) -> str:
    """Renders the notice as plain text. A zero-width space keeps a chat service from finding a mention in it."""
    told = _MENTION.sub("\u200b", "\n\n".join(filter(None, [message.text, message.diff])))
    return f"{told}\n\n{message.link}" if message.link else told


def _escaped(text: str) -> str:
    """Escapes the text and then cuts it, because escaping lengthens it. The cut never falls inside an entity."""
    whole = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return whole if len(whole) <= SLACK_SECTION else re.sub(r"&\w*$", "", whole[: SLACK_SECTION - 1]) + "…"


def as_slack(message: Message) -> dict[str, Any]:
    title = _escaped(message.title)
    link = f"\n<{_escaped(message.link).replace('|', '%7C')}|Open the incident>" if message.link else ""
    texts: list[dict[str, Any]] = [{"type": "mrkdwn", "text": f"*{title}*{link}", "verbatim": True}]
    texts += [
        {"type": "plain_text", "text": _escaped(text), "emoji": False} for text in (message.text, message.diff) if text
    ]
    return {"text": title, "blocks": [{"type": "section", "text": text} for text in texts], "unfurl_links": False}
