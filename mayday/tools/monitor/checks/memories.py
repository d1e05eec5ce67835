"""Keeps a failing `log` or `error_rate` check failing through a restart of Mayday or an edit of mayday.toml."""

from mayday.config import Check
from mayday.rules.fixes.retesting import FailedPages
from mayday.rules.value import Value, short_hash
from mayday.tools.monitor.logs import Marks
from mayday.tools.snapshots.baselines import Baselines


class Memory(Value):
    has_failed: bool = False
    failed_at: float = 0
    pages: FailedPages = FailedPages()
    marks: Marks | None = None
    line: str = ""  # a log check's last match
    window: tuple[tuple[float, int, dict[str, int]], ...] = ()  # of an error rate: times, requests and failures


class Memories:
    def __init__(self, baselines: Baselines) -> None:
        self._baselines = baselines
        self._latest: dict[str, Memory] = {}

    @staticmethod
    def _key(check: Check) -> str:
        """A check with a new name or pattern starts afresh. Any other edit leaves it what it has seen."""
        return f"check-{short_hash(check.name, check.log or '')}"

    def get(self, check: Check) -> Memory:
        key = self._key(check)
        return self._latest.get(key) or self._baselines.get(key, Memory) or Memory()

    def put(self, check: Check, memory: Memory) -> None:
        """Only a failure is stored, so a healthy patrol writes nothing."""
        key = self._key(check)
        self._latest[key] = memory
        self._baselines.put(key, memory if memory.has_failed else Memory())
