"""An Alertmanager or Grafana webhook, and the little of it that Mayday keeps."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from mayday.rules.text import secrets
from mayday.rules.value import Value, clip, short_hash

MOST_ALERTS = 1000  # in one request
LONGEST_TEXT = 600
LONGEST_READ = 4000  # of one label or annotation
MOST_LABELS = 12
HIDDEN = "[secret]"
TELLING = ("summary", "description", "message")


class Report(Value):
    key: str  # the same for every repeat of one alert
    service: str
    firing: bool
    text: str
    dated: bool  # if set, the key holds the start time, so a later firing gets another key


class Sent(BaseModel):
    """One alert of a group. A group can mix firing and resolved ones, so only this status counts."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    status: Literal["firing", "resolved"] = "firing"
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    starts_at: str | None = Field(None, alias="startsAt")

    @property
    def service(self) -> str | None:
        return (self.labels or {}).get("service")

    @property
    def is_grafanas_test(self) -> bool:
        """The Test button of a contact point sends these labels."""
        labels = self.labels or {}
        return not self.service and (labels.get("alertname"), labels.get("instance")) == ("TestAlert", "Grafana")

    def report(self) -> Report:
        labels = self.labels or {}
        return Report(
            key=short_hash(self.starts_at or "", *(part for label in sorted(labels.items()) for part in label)),
            service=self.service or "",
            firing=self.status == "firing",
            text=self._text(),
            dated=bool(self.starts_at),
        )

    def _text(self) -> str:
        labels, annotations = self.labels or {}, self.annotations or {}
        said = dict.fromkeys(masked(annotations.get(name, "")) for name in TELLING)
        others = [label for label in sorted(labels.items()) if label[0] not in ("alertname", "service")]
        shown = ", ".join(
            masked(f"{name}={HIDDEN if secrets.is_secret(name[-80:], value) else value}")
            for name, value in others[:MOST_LABELS]
        )
        text = ": ".join(
            filter(None, [masked(labels.get("alertname", "")) or "an alert", " ".join(filter(None, said))])
        )
        return clip(f"{text} ({shown})" if shown else text, LONGEST_TEXT)


class Webhook(BaseModel):
    alerts: list[Sent] = Field(max_length=MOST_ALERTS)


def masked(text: str) -> str:
    """Returns the text as one printable line, without anything that looks like a secret."""
    if len(text) > LONGEST_READ:  # a secret that is cut in two might no longer look like one
        text = "".join(text[:LONGEST_READ].rpartition(" ")[:2]) + "[…]"
    lines = ["".join(char if char.isprintable() else " " for char in line) for line in text.splitlines()]
    spans = [secrets.find(line, "output") for line in lines]
    for at, span in secrets.below_their_keys(lines):
        spans[at].append(span)
    return " ".join(" ".join(map(_hidden, lines, spans)).split())


def _hidden(line: str, spans: list[secrets.Span]) -> str:
    kept, end = [], 0
    for span in sorted(spans):
        if span.start >= end:
            kept += [line[end : span.start], HIDDEN]
        end = max(end, span.end)
    return "".join([*kept, line[end:]])
