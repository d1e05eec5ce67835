"""The `error_rate` check: few of the requests in the access log got a 5xx lately."""

from collections import Counter, deque
from urllib.parse import urlsplit

from mayday.config import Check, Service
from mayday.rules.fixes.retesting import page_of
from mayday.tools.monitor import log_entries
from mayday.tools.monitor.access_log import Request, request_in
from mayday.tools.monitor.checks.fetching import USER_AGENT
from mayday.tools.monitor.checks.memories import Memories, Memory
from mayday.tools.monitor.checks.watching import Watch
from mayday.tools.monitor.logs import Logs
from mayday.tools.snapshots.history import History

SLOTS = 100  # the window is kept in this many parts, so its size does not grow with the traffic
MOST_KINDS = 50  # of failures in one part


class _Slot:
    def __init__(self, began: float) -> None:
        self.began, self.requests = began, 0
        self.failures: Counter[str] = Counter()  # by the request and its status


class ErrorRateWatch(Watch):
    def __init__(
        self, check: Check, service: Service, logs: Logs, history: History | None, memories: Memories | None
    ) -> None:
        super().__init__(check, service, logs, history, memories)
        self._window: deque[_Slot] = deque()
        urls = [each.url for each in service.check if each.url] + [
            step.url for each in service.check for step in each.step
        ]
        self._checked_pages = {page_of(urlsplit(url).path) for url in urls}

    def memory(self) -> Memory:
        window = () if self._is_healed_by_change() else self._window
        slots = tuple((slot.began, slot.requests, dict(slot.failures)) for slot in window)
        return super().memory().model_copy(update={"window": slots})

    def recall(self, memory: Memory) -> None:
        super().recall(memory)
        for began, requests, failures in memory.window:
            self._window.append(slot := _Slot(began))
            slot.requests, slot.failures = requests, Counter(failures)

    def _is_maydays(self, request: Request) -> bool:
        """Patrols would water the rate down. A log that names no user agent shows them only by their pages."""
        return request.agent == USER_AGENT if request.agent else request.page in self._checked_pages

    def read(self, texts: list[str], now: float) -> None:
        for request in filter(None, (request_in(line) for text in texts for line in log_entries.lines_of(text))):
            if self._is_maydays(request):
                continue
            if not self._window or now - self._window[-1].began > self.max_age / SLOTS:
                self._window.append(_Slot(now))
            slot = self._window[-1]
            slot.requests += 1
            if request.failed:
                kind = f"{request.status} for {request.method} {request.page}"
                slot.failures[kind if kind in slot.failures or len(slot.failures) < MOST_KINDS else "others"] += 1
            self.count(request, now)

    def count(self, request: Request, now: float) -> None:
        if request.failed:
            self.note_failure(now)
            self.failed_pages.failed(request.page, request.target if request.method == "GET" else None)
        elif request.status < 400:
            self.failed_pages.passed(request.page)

    def _is_healed_by_change(self) -> bool:
        """The failures in the window came before a change, and their pages have worked since."""
        return self.has_failed and bool(self.last_look_before_change) and not self.failed_pages.untested()

    def forget(self) -> None:
        if self._is_healed_by_change():
            self._window.clear()
        super().forget()

    def complaint(self, now: float) -> str | None:
        while self._window and now - self._window[0].began >= self.max_age:
            self._window.popleft()
        failures = sum((slot.failures for slot in self._window), Counter[str]())
        failed, total = failures.total(), sum(slot.requests for slot in self._window)
        if failed < self.check.min_errors or failed / total < (self.check.error_rate or 0):
            return None
        if self._is_healed_by_change():
            return None
        worst = ", ".join(f"{kind} ({times})" for kind, times in failures.most_common(3))
        return f"{failed} of {total} requests failed in the last {self.max_age:g} s: {worst}"
