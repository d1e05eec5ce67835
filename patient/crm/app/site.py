"""What requests share, and what each one carries."""

import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .billing import Billing
from .books import Books
from .config import Config
from .pool import Pool

UPDATING = Path("var/maintenance.flag")


def money(cents: float, currency: str = "EUR") -> str:
    return f"{cents / 100:,.2f} {currency}"


class Site:
    def __init__(self, config: Config) -> None:
        self.config, self.pool, self.billing = config, Pool(config), Billing(config)
        self.templates = Environment(
            loader=FileSystemLoader("templates"), autoescape=True, undefined=StrictUndefined, auto_reload=False
        )
        self.templates.filters["money"] = money
        self.started = time.time()
        self.answers: Counter[tuple[str, int]] = Counter()
        self.latest: dict[str, int] = {}  # each page's last status


@dataclass
class Response:
    body: str
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Request:
    site: Site
    path: str
    query: dict[str, str]
    form: dict[str, str] | None
    user: str | None
    cleanup: ExitStack
    held: list[Books] = field(default_factory=list)

    def books(self) -> Books:
        """Takes a connection from the pool, and keeps it until the request ends."""
        # Requests that waited while they held a connection could wait for each other.
        self.held.append(Books(self.cleanup.enter_context(self.site.pool.connection(wait=not self.held))))
        return self.held[-1]

    @cached_property
    def settings(self) -> dict[str, str]:
        if self.held:
            return self.held[0].settings()
        with self.site.pool.connection() as connection:
            return Books(connection).settings()

    def render(self, template: str, status: int = 200, **values: object) -> Response:
        shared = {"title": self.site.config.title, "path": self.path, "user": self.user, "banner": ""}
        return Response(self.site.templates.get_template(template).render(shared | values), status)

    def page(self, template: str, **values: object) -> Response:
        if self.settings["maintenance"] != "off" or UPDATING.exists():
            raise Refusal(503, "the site is closed for maintenance")
        return self.render(template, 200, banner=self.settings["banner"], **values)
