"""When each job last pinged, kept beside the journal so that a restart forgets none."""

import contextlib
import json
import threading
from collections.abc import Mapping
from pathlib import Path

from mayday.disk import write_durably


class Pings:
    def __init__(self, home: Path, writable: bool) -> None:
        self._file, self._writable = home / "pings.json", writable
        self._lock = threading.Lock()
        self._times = self._stored()

    def _stored(self) -> dict[str, float]:
        try:
            return dict(json.loads(self._file.read_bytes()))
        except (OSError, ValueError):
            return {}

    def update(self, times: Mapping[str, float]) -> None:
        with self._lock:
            if times.items() <= self._times.items():
                return
            self._times |= times
            if self._writable:
                with contextlib.suppress(OSError):
                    write_durably(self._file, json.dumps(self._times).encode())

    def setdefault(self, check: str, now: float) -> float:
        """A job that has never pinged is given its `max_age` once, from the first look."""
        if not self._writable:
            self._times |= self._stored()
        if check not in self._times:
            self.update({check: now})
        return self._times[check]
