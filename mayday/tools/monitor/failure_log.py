"""The errors that belong to a failure. Those that were logged while a trial's fix was in place are left out."""

from mayday.rules.diagnosis.categories import error_shape
from mayday.tools.monitor.logs import Logs, Marks

KEPT = 30
Error = tuple[str, str, int]  # its log, its text and its count


class FailureLog:
    def __init__(self) -> None:
        self._marks: Marks | None = Marks()  # None while a trial's fix is in place
        self._earlier: list[Error] = []

    def start_at(self, marks: Marks) -> None:
        """The service was healthy when its logs ended here."""
        self._marks, self._earlier = marks, []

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
