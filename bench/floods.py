"""Streams of events that mean nothing: the service's checks pass all the while."""

import secrets
import threading
import time
from collections.abc import Callable

from bench.small_service import SmallService

NOISY_FILE = "state.conf"


def log_error(service: SmallService) -> None:
    """Each line has an id of its own, as real ones do, so no two are equal."""
    with (service.root / "app.log").open("a") as log:
        log.write(f"{time.strftime('%F %T')} ERROR request {secrets.token_hex(8)} failed: the client went away\n")


def rewrite_file(service: SmallService) -> None:
    service.replace(NOISY_FILE, f"updated = {time.time_ns()}\n")


class Flood:
    """Repeats the event at a steady rate until it is closed."""

    def __init__(self, event: Callable[[], None], each_second: int) -> None:
        self._event, self._each_second, self._over = event, each_second, threading.Event()
        self._count, self._began = 0, time.monotonic()
        self._thread = threading.Thread(target=self._pour, daemon=True)
        self._thread.start()

    def _pour(self) -> None:
        while not self._over.is_set():
            if self._count < (time.monotonic() - self._began) * self._each_second:
                self._event()
                self._count += 1
            else:
                time.sleep(0.001)

    def rate(self) -> int:
        """The events a second that it has really made."""
        return round(self._count / (time.monotonic() - self._began))

    def close(self) -> None:
        self._over.set()
        self._thread.join()
