"""What a notice says, in each target's form. An incident's text comes from logs, so it must stay text."""

import re
from typing import Any

from mayday.explanation import explain
from mayday.rules.fixes.harm import Harm
from mayday.rules.value import Value, clip

HEADLINES = {
    "opened": "an incident has opened",
    "diagnosis": "the diagnosis has changed",
    "first_write": "Mayday is about to change the live service",
    "needs_approval": "a fix needs approval",
    "reminder": "a fix still needs approval",
    "inconclusive": "inconclusive, a person is needed",
    "needs_attention": "needs attention",
    "reported": "an alert was investigated, and nothing was changed",
    "proposed": "the fix awaits review in the repository",
    "warning": "an early warning",
    "taken_over": "a person has it",
    "trouble": "Mayday cannot work on this outage, a person is needed",
    "test": "a test notice",
}
SLACK_SECTION = 3000
SLACK_FALLBACK = 2000  # the most that Discord's Slack-compatible hook takes
LONGEST_TEXT = 1000
LONGEST_DIFF = 2000
LONGEST_NOTICE = 10_000
_MENTION = re.compile(r"(?<=<)(?=[@!#])|(?<=@)(?=everyone|here|channel|all|room)")


class Message(Value):
    """The content of a notice. It is also the body of a webhook."""

    id: str  # the same in every attempt, so that a receiver can drop a repeat
    event: str
    incident: dict[str, Any]
    harm: Harm = Harm()
    link: str | None = None

    @property
    def title(self) -> str:
        return f"Mayday, {self.incident['service']}: {HEADLINES.get(self.event, self.event)}"

    @property
    def paragraphs(self) -> list[str]:
        """The most useful come first, because a target with little room gets only the beginning."""
        incident = self.incident
        told = explain(incident.get("diagnosis"), incident.get("status", ""))
        reason = "" if self.event in ("opened", "diagnosis", "first_write") else incident["reason"]
        harm = self.harm.text if self.harm != Harm() and self.harm.text not in reason else ""
        if not told:
            texts = ["\n".join(clip(text, LONGEST_TEXT) for text in (incident["summary"], reason, harm) if text)]
        else:
            outcome = " ".join(reason.replace(told.summary, "").split()).removesuffix(":")
            texts = [
                f"{told.headline} {told.basis}",
                "\n".join(text for text in (outcome, harm) if text and text != self.event),
                *(_section(label, items) for label, items in told.sections),
                f"Failing: {incident['summary']}",
            ]
            texts = [clip(text, 2 * LONGEST_TEXT) for text in texts]
        if (drift := incident.get("drift")) and drift["open"]:
            texts.insert(0 if self.event == "proposed" else 1, clip(drift["text"], 2 * LONGEST_TEXT))
        return [printable for text in texts if (printable := _printable(text))]

    @property
    def text(self) -> str:
        return "\n\n".join(self.paragraphs)

    @property
    def diff(self) -> str:
        return _printable(clip(self.incident["approval"]["diff"], LONGEST_DIFF)) if self.incident["approval"] else ""


def without_incident(notice: str, event: str, stand_in: str, service: str, summary: str) -> Message:
    """A notice that belongs to no incident. It has an incident's fields all the same, for receivers that read them."""
    incident = dict.fromkeys(("opened_at", "closed_at", "approval", "diagnosis"), None)
    fields = {
        "id": stand_in,
        "service": service,
        "status": "reported",
        "summary": summary,
        "category": "",
        "reason": "",
    }
    return Message(id=notice, event=event, incident=incident | fields)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() or char in "\n\t" else " " for char in text).strip()


def _section(label: str, items: tuple[str, ...]) -> str:
    return f"{label}: {items[0]}" if len(items) == 1 else "\n- ".join([f"{label}:", *items])


def as_text(message: Message, room: int = LONGEST_NOTICE) -> str:
    """Renders the notice as plain text of at most `room` characters. The end is cut, but never the link.

    A zero-width space keeps a chat service from finding a mention in it.
    """
    told = _MENTION.sub("\u200b", "\n\n".join(filter(None, [message.text, message.diff])))
    link = f"\n\n{message.link}" if message.link and len(message.link) + 2 < room else ""
    room = max(1, room - len(link))
    return (told if len(told) <= room else f"{told[: room - 1]}…") + link


def _escaped(text: str) -> str:
    """Escapes the text and then cuts it, because escaping lengthens it. The cut never falls inside an entity."""
    whole = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return whole if len(whole) <= SLACK_SECTION else re.sub(r"&\w*$", "", whole[: SLACK_SECTION - 1]) + "…"


def _fallback(message: Message, title: str) -> str:
    """The whole notice as one text, for the Slack-compatible services that show no blocks."""
    room = SLACK_FALLBACK - len(title) - 1
    while len(text := f"{title}\n{_escaped(as_text(message, room))}") > SLACK_FALLBACK and room > 1:
        room = room * 9 // 10
    return text


def as_slack(message: Message) -> dict[str, Any]:
    title = _escaped(message.title)
    label = "Open Mayday" if message.event == "warning" else "Open the incident"
    link = f"\n<{_escaped(message.link).replace('|', '%7C')}|{label}>" if message.link else ""
    texts: list[dict[str, Any]] = [{"type": "mrkdwn", "text": f"*{title}*{link}", "verbatim": True}]
    texts += [
        {"type": "plain_text", "text": _escaped(text), "emoji": False}
        for text in (*message.paragraphs, message.diff)
        if text
    ]
    blocks = [{"type": "section", "text": text} for text in texts]
    return {"text": _fallback(message, title), "mrkdwn": False, "blocks": blocks, "unfurl_links": False}
