"""Hears when a log gains an error of a kind that the service has not logged lately."""

import os
import time
from collections.abc import Callable, Iterable

from mayday.rules.diagnosis.categories import error_shape
from mayday.rules.text.encoding import decode
from mayday.tools.monitor import log_entries
from mayday.tools.monitor.triggers.listener import GROWTH, Listener, Watch

TAIL_BYTES = 16 << 10
SHAPE_CHARS = 300
MOST_KINDS = 500
USUAL_SECONDS = 600  # an error that was logged this lately is not new
SHORTEST_REST = 0.25
REST_FACTOR = 200  # the rest after a read is this many times the processor time that it took


class Errors:
    def __init__(self, listener: Listener, logged: Callable[[], None]) -> None:
        self._listener, self._logged = listener, logged
        self._watches: dict[str, Watch | None] = {}  # these two are only ever replaced, or changed by the listener
        self._read_to: dict[str, int] = {}
        self._usual: dict[int, float] = {}  # when each kind of error was last logged
        self._rests_until = 0.0

    @property
    def has_lost_a_log(self) -> bool:
        return not all(self._watches.values())

    def follow(self, paths: Iterable[str]) -> None:
        old, watches, sizes = self._watches, {}, {}
        for path in paths:
            watches[path] = self._listener.watch_path(path, GROWTH, self._heard)
            sizes[path] = _tail(path, None)[1]
        self._watches, self._read_to = watches, sizes
        for watch in old.values():
            self._listener.drop(watch)

    def forget(self) -> None:
        """The errors of an outage must count as new when it comes back."""
        self._usual = {}

    def _heard(self, _: str) -> None:
        self._listener.call_at(self._rests_until, self._read)

    def _read(self) -> None:
        began, watches, read_to, is_new = time.thread_time(), self._watches, self._read_to, False
        for path in [path for path, watch in watches.items() if watch and not watch.is_live]:
            watches[path] = self._listener.watch_path(path, GROWTH, self._heard)  # first, so that no line is missed
            text, read_to[path] = _tail(path, read_to.get(path))
            is_new |= self._has_new_error(text)
        self._rests_until = time.monotonic() + max(SHORTEST_REST, REST_FACTOR * (time.thread_time() - began))
        if is_new:
            self._logged()

    def _has_new_error(self, text: str) -> bool:
        now = time.monotonic()
        errors = filter(log_entries.is_error, log_entries.entries(text))
        kinds = {hash(error_shape(f"{error[:SHAPE_CHARS]}{error[-SHAPE_CHARS:]}")) for error in errors}
        if not kinds:
            return False
        usual = {kind: at for kind, at in list(self._usual.items())[-MOST_KINDS:] if at > now - USUAL_SECONDS}
        self._usual = {kind: at for kind, at in usual.items() if kind not in kinds} | dict.fromkeys(kinds, now)
        return not kinds <= usual.keys()


def _tail(path: str, read_to: int | None) -> tuple[str, int]:
    """Returns the last whole lines after `read_to`, and where they end."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            old = size if read_to is None else read_to if read_to <= size else 0  # a shorter log has been truncated
            start = file.seek(max(old, size - TAIL_BYTES))
            data = file.read(size - start)
    except OSError:
        return "", 0
    whole = data[: data.rfind(b"\n") + 1]
    return decode(whole.partition(b"\n")[2] if start > old else whole), start + len(whole)
