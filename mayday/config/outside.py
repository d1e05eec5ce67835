"""The tables that name things outside Mayday: `[[notify]]`, `[watchdog]` and `[web]`."""

from typing import Literal

from mayday.config.fields import Period, Table, Url


class Notify(Table):
    kind: Literal["webhook"] = "webhook"
    url: str


class Watchdog(Table):
    url: Url
    """Fetched while, and only while, patrols are on time."""
    interval: Period = 60


class Web(Table):
    url: Url | None = None
    """The address at which people reach the page, for links in notices and for the Host check."""
