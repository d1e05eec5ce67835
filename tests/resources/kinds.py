"""For each driver, how a person sets one of its resources by hand, and reads it. A new driver gets an entry here."""

import contextlib
import json
import sqlite3

from mayday.config import load
from mayday.state import State
from mayday.tools.site import Site
from tests.support.shop import write_toml


class Kind:
    def __init__(self, folder, root="service"):
        self.folder, self.root = folder, folder / root
        self.root.mkdir(exist_ok=True)

    def open(self):
        """The service as a tool server that has just started sees it. It fails while the file `broken` exists."""
        check = {"name": "whole", "command": ["test", "!", "-e", str(self.folder / "broken")], "timeout": "60s"}
        keys = {"name": "it", "root": str(self.root), "quiet": 0, "settle": 0, "check": [check]} | self.settings
        config = write_toml(self.folder / "mayday.toml", [keys])
        return Site(load(config).service[0], State(self.folder / "state").prepare(), config)


class FileKind(Kind):
    settings = {"config": ["conf/*"]}  # noqa: RUF012
    holder = "conf"  # what must be readable for the driver to see its resources

    def set(self, key, value):
        (self.root / "conf").mkdir(exist_ok=True)
        (self.root / "conf" / key).write_text(f"{value}\n")

    def get(self, key):
        return (self.root / "conf" / key).read_text().removesuffix("\n")


class RowKind(Kind):
    settings = {"database": {"url": "sqlite:///it.db", "settings": {"table": "settings"}}}  # noqa: RUF012
    holder = "it.db"

    def _sql(self, statement, *values):
        with contextlib.closing(sqlite3.connect(self.root / "it.db")) as database, database:
            database.execute("create table if not exists settings (name text primary key, value text)")
            return database.execute(statement, values).fetchone()

    def set(self, key, value):
        self._sql("replace into settings values (?, ?)", key, value)

    def get(self, key):
        return self._sql("select value from settings where name = ?", key)[0]


class DialKind(Kind):
    settings = {}  # noqa: RUF012
    holder = "panel.json"

    def _panel(self):
        return json.loads((self.root / self.holder).read_text()) if (self.root / self.holder).exists() else {}

    def set(self, key, value):
        (self.root / self.holder).write_text(json.dumps(self._panel() | {key: value}))

    def get(self, key):
        return self._panel()[key]


KINDS = {"files": FileKind, "rows": RowKind, "dials": DialKind}
