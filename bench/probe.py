"""Asks for each page of a service again and again, and counts the seconds for which its users could not have it.

The requests cause what users' requests would. A broken page logs an error for each one, so a responder that follows
the log can notice the fault before its next look. They also use some of the CPU. To keep it at that, every
responder gets the same requests, the pages take turns, and a page never has more than one request open, so a frozen
server's queue does not fill up and turn the responder's own checks away.
"""

import contextlib
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

EVERY_SECONDS = 0.05
SLOW_SECONDS = 1.0  # a page that takes longer is down for the whole wait
GIVE_UP_SECONDS = 10

Span = tuple[float, float]


@dataclass(frozen=True)
class Page:
    port: int
    path: str
    text: str  # what a right answer holds
    headers: Mapping[str, str] = field(default_factory=dict)

    def works(self, timeout: float) -> bool:
        try:
            with contextlib.closing(HTTPConnection("127.0.0.1", self.port, timeout=timeout)) as connection:
                connection.request("GET", self.path, headers=self.headers)
                answer = connection.getresponse()
                return self.text.encode() in answer.read() and answer.status == 200
        except (OSError, HTTPException):
            return False


class Request(NamedTuple):
    asked: float
    answered: float
    worked: bool


def down_spans(requests: Sequence[Request]) -> list[Span]:
    """A page is down from a request that fails or is slow until the next right answer, or until the last request."""
    spans, since = [], None
    for asked, answered, worked in requests:
        if since is None and (not worked or answered - asked > SLOW_SECONDS):
            since = asked
        if since is not None and worked:
            spans.append((since, answered))
            since = None
    return spans if since is None else [*spans, (since, requests[-1].answered)]


def covered(spans: Iterable[Span]) -> float:
    """The seconds that lie in at least one of the spans."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0.0, end - max(start, reached))
        reached = max(reached, end)
    return total


class Probe:
    def __init__(self, pages: Mapping[str, Page]) -> None:
        self._requests: dict[str, list[Request]] = {name: [] for name in pages}
        self._over = threading.Event()
        self._threads = [
            threading.Thread(target=self._ask, args=[name, page, EVERY_SECONDS * turn / len(pages)], daemon=True)
            for turn, (name, page) in enumerate(pages.items())
        ]
        for thread in self._threads:
            thread.start()

    def _ask(self, name: str, page: Page, pause: float) -> None:
        while not self._over.wait(pause):
            asked = time.time()
            worked = page.works(GIVE_UP_SECONDS)
            self._requests[name].append(Request(asked, time.time(), worked))
            pause = max(0.0, asked + EVERY_SECONDS - time.time())

    def spans(self) -> dict[str, list[Span]]:
        return {name: down_spans(list(requests)) for name, requests in self._requests.items()}

    def healthy_since(self) -> float | None:
        """When the last outage ended. None while a page is down, and if none has been down."""
        if not all(requests and requests[-1].worked for requests in self._requests.values()):
            return None
        return max((end for spans in self.spans().values() for _, end in spans), default=None)

    def close(self) -> None:
        self._over.set()
        for thread in self._threads:
            thread.join()
