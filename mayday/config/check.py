"""The `[[service.check]]` table."""

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from mayday.config.fields import Command, Count, Period, ReadGlob, Regex, Table, Url

Label = Annotated[str, Field(min_length=1, max_length=80)]


class Check(Table):
    name: Label
    url: Url | None = None
    """Fetched with GET. Redirects are not followed."""
    tcp: str | None = None
    """"host:port"; passes if it accepts a connection."""
    command: Command | None = None
    """Passes on exit 0."""
    file: ReadGlob | None = None
    """A glob; passes if its newest file is younger than `max_age`."""
    ping: bool = False
    """Passes if a job has pinged Mayday within `max_age`."""
    log: Regex | None = None
    """Fails while a log line that matches is younger than `max_age`."""
    status: Annotated[int, Field(ge=100, le=599)] | None = None
    """The HTTP status to expect; by default, any 2xx."""
    contains: str | None = None
    """Text that the body or the command's output must hold."""
    headers: dict[str, str] = Field(default_factory=dict)
    timeout: Period = 2
    max_latency: Period | None = None
    """Fails if the answer takes longer."""
    max_age: Period | None = None
    """For file, ping and log checks."""
    min_size: Count | None = None
    """In bytes. A smaller file does not count, such as the empty dump of a backup that failed."""
    advisory: bool = False
    """Shown, but it opens no incident and decides no trial."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [kind for kind in ("url", "tcp", "command", "file", "ping", "log") if getattr(self, kind)]
        if len(kinds) != 1:
            has = " and ".join(kinds) or "none"
            raise ValueError(f"a check needs exactly one of url, tcp, command, file, ping or log; this has {has}")
        if self.tcp and not ((found := re.fullmatch(r"[^\s/]+:(\d+)", self.tcp)) and 0 < int(found[1]) < 65536):
            raise ValueError(f'tcp must be "host:port", not {self.tcp!r}')
        aged = ("file", "ping", "log")
        if kinds[0] in aged and self.max_age is None:
            raise ValueError(f"a {kinds[0]} check needs max_age")
        for key, fits in {
            "status": ["url"],
            "headers": ["url"],
            "contains": ["url", "command"],
            "max_age": aged,
            "min_size": ["file"],
            "max_latency": ["url", "tcp", "command"],
        }.items():
            if getattr(self, key) and kinds[0] not in fits:
                raise ValueError(f"{key} has no meaning in a {kinds[0]} check")
        if self.max_latency and self.max_latency >= self.timeout:
            raise ValueError(f"max_latency must be below timeout, which is {self.timeout:g} s; raise timeout")
        return self
