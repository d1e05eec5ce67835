"""The `log` check: no line that matches a pattern was logged lately."""

import re
from collections import deque

from mayday.config import Check, Service
from mayday.rules.fixes.retesting import STEADY_SIGHTINGS, was_steady
from mayday.tools.monitor import log_entries
from mayday.tools.monitor.access_log import Request, page_named_in, request_in
from mayday.tools.monitor.checks.memories import Memories, Memory
from mayday.tools.monitor.checks.watching import Watch
from mayday.tools.monitor.logs import Logs
from mayday.tools.snapshots.history import History

SAME_REQUEST_SECONDS = 1.0  # a request's line in the access log may follow its error by this long


class LogWatch(Watch):
    def __init__(
        self, check: Check, service: Service, logs: Logs, history: History | None, memories: Memories | None
    ) -> None:
        super().__init__(check, service, logs, history, memories)
        self._pattern, self._line = re.compile(check.log or ""), ""
        self._sightings: deque[float] = deque(maxlen=STEADY_SIGHTINGS)
        self._serves_pages = any(each.url or each.tcp for each in service.check)

    def memory(self) -> Memory:
        return super().memory().model_copy(update={"line": self._line})

    def recall(self, memory: Memory) -> None:
        super().recall(memory)
        self._line = memory.line

    def _matches(self, text: str) -> list[str]:
        lines = log_entries.lines_of(text)
        return [line for line in lines if self._pattern.search(line[: log_entries.LONGEST_LINE])]

    def read(self, texts: list[str], now: float) -> None:
        named: set[str] = set()
        for text in texts:
            if hits := self._matches(text):
                self._line = hits[-1]
                self.note_failure(now)
                entries = [entry for entry in log_entries.entries(text) if self._matches(entry)]
                named.update(filter(None, map(page_named_in, hits + entries)))
        if self.failed_at == now:
            self._sightings.append(now)
        elif not self.has_failed:
            return
        for page in named:
            self.failed_pages.failed(page)
        for request in filter(None, (request_in(line) for text in texts for line in log_entries.lines_of(text))):
            self._serves_pages = True
            is_beside_match = now - self.failed_at <= min(SAME_REQUEST_SECONDS, self.max_age)
            if is_beside_match and (request.page in named if named else request.failed):
                self.failed_pages.failed(request.page, request.target if request.method == "GET" else None)
            else:
                self.count(request, now)

    def count(self, request: Request, now: float) -> None:
        if request.status < 400 and now - self.failed_at > min(SAME_REQUEST_SECONDS, self.max_age):
            self.failed_pages.passed(request.page)

    def complaint(self, now: float) -> str | None:
        return f"the log says: {self._line}" if now - self.failed_at < self.max_age else None

    def silence_is_proof(self) -> bool:
        if not self._serves_pages:  # a worker's error may name a page of somebody else's
            return True
        changed = self.last_look_before_change
        return bool(changed) and was_steady(list(self._sightings), changed, self.max_age)
