"""What the `log` and `error_rate` checks share: they follow the logs, and remember which pages failed."""

import copy
import threading
import time
from abc import ABC, abstractmethod
from collections import deque

import httpx2

from mayday.config import Check, Service
from mayday.rules.fixes.retesting import FailedPages, address_to_repeat
from mayday.tools.monitor.access_log import Request
from mayday.tools.monitor.checks.fetching import FAILURES, send
from mayday.tools.monitor.checks.memories import Memories, Memory
from mayday.tools.monitor.checks.reading import Reading
from mayday.tools.monitor.logs import Logs, Marks
from mayday.tools.snapshots.history import History

UNTESTED_SECONDS = 3600  # after this long without a failure, silence counts as health
CONTROL_SECONDS = 5  # a trial's control runs for this long beyond `settle`, after the revert
MOST_REPEATS = 30  # in one run


class Watch(ABC):
    def __init__(
        self, check: Check, service: Service, logs: Logs, history: History | None, memories: Memories | None
    ) -> None:
        assert check.max_age
        self.check, self.max_age, self.failed_pages = check, check.max_age, FailedPages()
        self.own_requests: deque[Request] = deque(maxlen=100)  # those of the url checks, since the last run
        self.has_failed, self.failed_at = False, 0.0  # the check itself, and the last line or request
        self.looked_at, self.last_look_before_change = 0.0, 0.0
        self._service, self._logs, self._history = service, logs, history
        self._epoch, self._changed_at = history.epoch if history else 0, 0.0
        self._marks: Marks | None = None
        self._memories, self._unread = memories, ""
        self._lock = threading.Lock()

    @abstractmethod
    def read(self, texts: list[str], now: float) -> None:
        """Takes in what the logs have gained."""

    @abstractmethod
    def count(self, request: Request, now: float) -> None:
        """Takes in a request that Mayday made itself."""

    @abstractmethod
    def complaint(self, now: float) -> str | None:
        """Says why the check fails, if it does."""

    def memory(self) -> Memory:
        pages = copy.deepcopy(self.failed_pages)
        return Memory(has_failed=self.has_failed, failed_at=self.failed_at, pages=pages, marks=self._marks)

    def recall(self, memory: Memory) -> None:
        self.has_failed, self.failed_at, self._marks = memory.has_failed, memory.failed_at, memory.marks
        self.failed_pages = copy.deepcopy(memory.pages)
        self._logs.note_match(self.check.log or self.check.name, memory.failed_at)

    def silence_is_proof(self) -> bool:
        return False

    def forget(self) -> None:
        self.failed_pages, self.has_failed, self.last_look_before_change = FailedPages(), False, 0.0

    def note_failure(self, now: float) -> None:
        self.failed_at = now
        self._logs.note_match(self.check.log or self.check.name, time.time())

    def ask(self) -> Reading:
        with self._lock:
            if self._memories and not self.looked_at:
                memory = self._memories.get(self.check)
                if not memory.has_failed or time.time() - memory.failed_at < self.max_age + UNTESTED_SECONDS:
                    self.recall(memory)
            reading = self._look()
            if self._memories:
                self._memories.put(self.check, self.memory())
            return reading

    def _look(self) -> Reading:
        deadline, now = time.monotonic() + self.check.timeout, time.time()
        self._catch_up(now)
        unanswered = self._repeat(deadline) if self.has_failed and self._is_in_trial(now) else None
        if complaint := self.complaint(now) or unanswered:
            self.has_failed = True
            return Reading("log", complaint)
        if self._unread:
            return Reading("unread", self._unread)
        is_recent = now - self.failed_at < self.max_age + UNTESTED_SECONDS
        pages = self.failed_pages.untested() if self.has_failed and is_recent else []
        if pages and not self.silence_is_proof():
            detail = f"the log is quiet, but nothing shows that {', '.join(pages[:3])} was asked for since it failed"
            return Reading("ok", detail, untested=True)
        if not self._is_in_trial(now) and (self.has_failed or now - self.failed_at > self.max_age):
            self.forget()
        return Reading("ok")

    def _catch_up(self, now: float) -> None:
        self.failed_at = min(self.failed_at, now)  # the clock may have stepped back
        texts, self._marks, self._unread = self._logs.gained(self._marks or self._logs.marks(with_commands=True))
        self.read(texts, now)
        while self.own_requests:
            if not (request := self.own_requests.popleft()).failed:
                self.count(request, now)
        if self._history and self._history.epoch != self._epoch:  # what was just read may be from before the change
            self._epoch, self._changed_at, self.last_look_before_change = self._history.epoch, now, self.looked_at
            self.failed_pages.changed()
        self.looked_at = now

    def _is_in_trial(self, now: float) -> bool:
        is_control = now - self._changed_at < self._service.settle + CONTROL_SECONDS
        return self._history is not None and (is_control or bool(self._history.open()))

    def _repeat(self, deadline: float) -> str | None:
        """Asks again for the pages that failed, as far as `repeat` allows. Says so if one of them fails."""
        ca = self._service.root / self.check.ca if self.check.ca else None
        for sent in range(MOST_REPEATS):
            examples = filter(None, (self.failed_pages.pages[page].example for page in self.failed_pages.untested()))
            allowed = ((each, url) for each in examples if (url := address_to_repeat(each, self.check.repeat)))
            target, url = next(allowed, ("", ""))
            if not url or (sent and deadline - time.monotonic() < self.check.timeout / 2):
                break
            asked = f"GET {target.partition('?')[0]}, repeated from the log,"
            try:
                status = send(httpx2.Request("GET", url, headers=self.check.headers), deadline, ca)[0].status_code
            except FAILURES as error:
                return f"{asked} got no answer: {error or type(error).__name__}"
            if 300 <= status < 500:  # a login page or a refusal: the repeat did not reach what failed
                break
            self.count(Request("GET", target, status), time.time())
            if status >= 500:
                return f"{asked} answers {status}"
        return None
