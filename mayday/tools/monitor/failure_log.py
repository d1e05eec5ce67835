"""The errors that belong to a failure. Those that were logged while a trial's fix was in place are left out."""

import time

from mayday.rules.diagnosis.categories import error_shape
from mayday.rules.value import Value
from mayday.tools.monitor.logs import Logs, Marks
from mayday.tools.snapshots.baselines import Baselines

KEPT = 30
RENEW_SECONDS = 30  # running a log's command and storing the marks would cost too much at every patrol
Error = tuple[str, str, int]  # its log, its text and its count


class HealthyMarks(Value):
    marks: Marks = Marks()


class FailureLog:
    def __init__(self, baselines: Baselines) -> None:
        self._baselines, self._renew_at = baselines, 0.0
        self._marks: Marks | None = self._stored()  # None while a trial's fix is in place
        self._earlier: list[Error] = []

    def _stored(self) -> Marks:
        """They outlast a restart, and `mayday diagnose` reads them, so that old errors are not taken for new."""
        return (self._baselines.get("log_marks", HealthyMarks) or HealthyMarks()).marks

    @property
    def wants_commands(self) -> bool:
        return time.monotonic() >= self._renew_at

    def renew_soon(self) -> None:
        self._renew_at = 0

    def start_at(self, marks: Marks, with_commands: bool = True) -> None:
        """The service was healthy when its logs ended here."""
        if with_commands:
            self._baselines.put("log_marks", HealthyMarks(marks=marks))
            self._renew_at = time.monotonic() + RENEW_SECONDS
        self._marks, self._earlier = Marks(marks.sizes, self._stored().last_lines), []

    def suspend(self, logs: Logs) -> None:
        self._earlier, self._marks = self.errors(logs, KEPT), None

    def resume(self, logs: Logs) -> None:
        if self._marks is None:
            self._marks = logs.marks(with_commands=True)

    def errors(self, logs: Logs, limit: int) -> list[Error]:
        """Each kind of error once, the latest first."""
        marks, kinds = self._marks, dict[tuple[str, str], Error]()
        for source, text, count in [*(logs.errors(marks, limit) if marks else ()), *self._earlier]:
            _, newest, so_far = kinds.get(key := (source, error_shape(text)), (source, text, 0))
            kinds[key] = (source, newest, so_far + count)
        return list(kinds.values())[:limit]
