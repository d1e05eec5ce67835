"""What a failing service shows: its checks and its errors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mayday.rules.diagnosis.clues import Clues
from mayday.rules.fixes.difference import Difference
from mayday.rules.health import Health
from mayday.rules.value import clip

LONGEST_QUOTE = 500
_REQUEST = re.compile(r'"[A-Z]+ /\S* HTTP/[\d.]+" \d{3}|\b(?:GET|POST|HEAD|PUT) /\S* (?:-> )?\d{3}\b')
_GRAVE = re.compile(r"traceback|exception|fatal|panic|\bemerg|\bcrit|\w+Error\b", re.IGNORECASE)
_TROUBLE = re.compile(r"error|exception|fail|\bdown\b|refused|denied|cannot|unable|invalid|unavailable", re.IGNORECASE)
_STOP = re.compile(r"SIGTERM|SIGINT|SIGQUIT|KeyboardInterrupt|shut(?:ting )?down|graceful", re.IGNORECASE)
_DEATH = re.compile(r"\bpanic\b|\bfatal\b|\bemerg", re.IGNORECASE)
# A warning, a request that failed, and what a proxy logs about a process that is not there.
_SURVIVED = re.compile(
    r"\bwarn(?:ing)?\b|(?:Error|Found|Request|Forbidden|Unavailable|Exception on|handling request):? /|, client: "
    r"|\[client |connecting to upstream|no live upstreams|\bAH0(?:0957|1114|1079)\b|dial tcp",
    re.IGNORECASE,
)
# The words in which a program says that it died or cannot start.
_CRASH = re.compile(
    r"traceback|exception|fatal|panic|\bemerg|\bcrit|\w+Error\b|\n\s+at |segfault|segmentation|abort|\bexit|denied"
    r"|cannot|can't|could not|unable to|failed to|in use|no such|not found|syntax|pars(?:e|ing)|config|setting|option"
    r"|argument|directive|variable|\b(?:start|boot|bind|listen|load|port\b)|\bline \d|\.[a-z]+:\d",
    re.IGNORECASE,
)


class LoggedError(NamedTuple):
    source: str
    text: str
    times: int = 1
    provoked: bool = False  # it was logged again while the checks ran, so it surely belongs to this failure


@dataclass(frozen=True)
class Symptoms:
    health: Health
    errors: tuple[LoggedError, ...] = ()  # since the service was healthy, without those that a trial caused
    differences: tuple[Difference, ...] = ()  # from the newest healthy generation
    earlier_differences: tuple[Difference, ...] = ()  # from the one before, if there are none from the newest
    more_differences: bool = False  # there are more than can be listed
    seen_healthy: bool = True
    crash: LoggedError | None = None  # a sign of one, among the errors since the service last answered

    @cached_property
    def clues(self) -> Clues:
        return Clues.of(self.health, [error.text for error in self.errors])

    @cached_property
    def telling(self) -> LoggedError | None:
        """The error that says most about the cause. Without a log, it is what the first failing check says."""

        def rank(error: LoggedError) -> tuple[bool, ...]:
            is_request = bool(_REQUEST.search(error.text)) and "\n" not in error.text
            return error.source == "reload", not is_request, error.provoked, bool(_GRAVE.search(error.text))

        said = (LoggedError(check.name, _page_gist(check.detail), 0) for check in self.health.failing if check.detail)
        return max(self.errors, key=rank, default=None) or next(said, None)


def crash_among(errors: Iterable[tuple[str, str, int]]) -> LoggedError | None:
    """An error that shows that a process which is gone did not stop on purpose."""
    for source, text, times in errors:
        if source == "reload" or _tells_of_a_crash(text):
            return LoggedError(source, text, times)
    return None


def _tells_of_a_crash(error: str) -> bool:
    """A service logs errors every day. Taking one for a crash would start a service that was stopped on purpose."""
    first, stated = error.partition("\n")[0], gist(error)
    if _STOP.search(stated) or _REQUEST.search(first) or (_SURVIVED.search(first) and not _DEATH.search(first)):
        return False
    return bool(_CRASH.search(error))


def _page_gist(detail: str) -> str:
    """A check's own words, and the lines of the page that tell of trouble. The rest is menus and footers."""
    first, *page = detail.split("\n")
    return "\n".join([first, *([line for line in page if _TROUBLE.search(line) and " " in line] or page)[:3]])


def gist(error: str) -> str:
    """The lines of an error that state it. Of a Python traceback, those are the ones after its last frame."""
    lines = error.strip().split("\n")
    frames = [at for at, line in enumerate(lines) if line.startswith('  File "')]
    if frames:
        lines = lines[next((at for at in range(frames[-1], len(lines)) if not lines[at].startswith(" ")), -1) :]
    return clip("\n".join(lines[:6]), LONGEST_QUOTE)
