"""A pool of database connections."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote

from .config import Config


class PoolExhausted(Exception):
    pass


class Pool:
    """Requests share what is not reserved for background jobs."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.capacity = max(0, config.pool_size - config.pool_reserved)
        self.in_use = 0
        self.timeouts = 0
        self._idle: list[sqlite3.Connection] = []
        self._freed = threading.Condition()

    def open(self) -> sqlite3.Connection:
        path = self.config.database
        try:
            connection = sqlite3.connect(f"file:{quote(path)}?mode=rw", uri=True, check_same_thread=False)
        except sqlite3.OperationalError as error:
            raise sqlite3.OperationalError(f"{error}: {path}") from None
        connection.row_factory = sqlite3.Row
        return connection

    def borrow(self, wait: bool = True) -> sqlite3.Connection:
        patience = self.config.pool_timeout if wait and self.capacity else 0
        with self._freed:
            if not self._freed.wait_for(lambda: self.in_use < self.capacity, patience):
                self.timeouts += 1
                raise PoolExhausted(
                    f"no free connection: {self.in_use} in use, "
                    f"pool_size {self.config.pool_size}, pool_reserved {self.config.pool_reserved}"
                )
            connection = self._idle.pop() if self._idle else self.open()
            self.in_use += 1
            return connection

    @contextmanager
    def connection(self, wait: bool = True) -> Iterator[sqlite3.Connection]:
        connection = self.borrow(wait)
        try:
            yield connection
        finally:
            with self._freed:
                self._idle.append(connection)
                self.in_use -= 1
                self._freed.notify()
