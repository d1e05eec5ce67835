"""The tables that name things outside Mayday: `[[notify]]`, `[watchdog]` and `[web]`."""

import re
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from mayday.config.fields import Period, Table, Url

NoticeEvent = Literal[
    "opened",
    "diagnosis",
    "first_write",
    "needs_approval",
    "reminder",
    "resolved",
    "proposed",
    "recovered",
    "inconclusive",
    "needs_attention",
    "reported",
    "dismissed",
    "warning",
    "taken_over",
    "trouble",
]


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:  # its text would quote a part of the URL
        return False


class Notify(Table):
    kind: Literal["webhook", "slack", "apprise"] = "webhook"
    """webhook: a JSON POST. slack: an incoming webhook. apprise: email, PagerDuty, Teams, ntfy and others."""
    url: str = Field(repr=False)
    """Treated as a secret."""
    events: tuple[NoticeEvent, ...] | None = None
    """The events to send; by default, all."""
    timeout: Period = 10
    """For one attempt."""

    @field_validator("url")
    @classmethod
    def _one_line(cls, url: str) -> str:
        if not url.strip().isprintable():
            raise ValueError("a URL is one line of printable characters")
        return url.strip()

    @model_validator(mode="after")
    def _url_fits_kind(self) -> Self:
        if self.kind == "apprise" and not re.match(r"\w+://", self.url):
            raise ValueError("an Apprise url starts with its service, such as mailtos:// or ntfy://")
        if self.kind != "apprise" and not _is_web_address(self.url):
            raise ValueError(
                f"a {self.kind} url starts with http:// or https://, and then a host;"
                ' for other schemes write kind = "apprise"'
            )
        return self


class Watchdog(Table):
    url: Url
    """Fetched while, and only while, patrols are on time."""
    interval: Period = 60


class Web(Table):
    url: Url | None = None
    """The address at which people reach the page, for links in notices and for the Host check."""
