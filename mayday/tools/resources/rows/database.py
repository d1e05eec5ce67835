"""The service's database: read only, but for the rows of its settings table."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from mayday.config.service import Database as Settings
from mayday.tools.resources.rows.values import DatabaseError, as_text, pack, unpack
from mayday.tools.secrecy.vault import Vault
from mayday.tools.snapshots.blobs import Blobs
from mayday.tools.snapshots.entry import Entry, Snapshot

MOST_ROWS = 10_000
STATEMENT_SECONDS = 3
READ_PATIENCE, WRITE_PATIENCE = 0.1, 2.0  # seconds to wait for somebody's lock
IMPATIENT_SECONDS = 1  # after a timeout, reads do not wait for this long, as an incident makes many each second


def _opening(dialect: str, write: bool) -> list[str]:
    """Sets up one transaction. A pooler such as PgBouncer refuses or loses what is set for a whole connection."""
    match dialect:
        case "sqlite":
            return ["BEGIN IMMEDIATE"] * write
        case "postgresql":
            return ["SET TRANSACTION READ ONLY"] * (not write) + [
                f"SET LOCAL statement_timeout = '{STATEMENT_SECONDS}s'"
            ]
        case "mysql" | "mariadb":
            return ["START TRANSACTION READ ONLY"] * (not write)
    return []


def _untyped(value: Any) -> sql.BindParameter[Any]:
    """Leaves the type to the database, because a key or value that Mayday holds as text may be a number or a uuid."""
    return sql.literal(value, sql.types.NullType())


def _as_written(connection: sql.Connection, table: sql.TableClause, values: dict[str, Any]) -> dict[str, Any]:
    """PostgreSQL's driver decodes a JSON column when it reads, but does not encode it when it writes."""
    decoded = set()
    if connection.dialect.name == "postgresql":
        columns = sql.inspect(connection).get_columns(table.name, table.schema)
        decoded = {column["name"] for column in columns if isinstance(column["type"], sql.JSON)}
    return {
        name: json.dumps(value) if name in decoded and value is not None else value for name, value in values.items()
    }


class Database:
    def __init__(self, settings: Settings, root: Path, blobs: Blobs, vault: Vault, prefix: str) -> None:
        self.settings, self._root, self._blobs, self._vault = settings.settings, root, blobs, vault
        self._url, self._prefix = settings.url, prefix
        self._engines: dict[bool, sql.Engine] = {}
        self._entries: dict[tuple[str, bytes, bytes], Entry] = {}
        self._impatient_until = 0.0

    def _engine(self, write: bool) -> sql.Engine:
        if write not in self._engines:
            url, patience = sql.make_url(self._url), WRITE_PATIENCE if write else READ_PATIENCE
            options: dict[str, Any] = {"connect_timeout": 2}
            if url.get_backend_name() == "sqlite":
                # Without a mode, SQLite would create a missing file.
                file = f"file:{quote(str(self._root / (url.database or '')))}"
                url = url.set(database=file, query={"mode": "rw" if write else "ro", "uri": "true"})
                options = {"timeout": patience, "isolation_level": None}
            elif url.get_backend_name() in ("postgresql", "postgres"):
                url = url.set(drivername=f"postgresql+{url.drivername.partition('+')[2] or 'psycopg'}")
                if url.get_driver_name() == "psycopg":
                    options["prepare_threshold"] = None  # behind a pooler, a prepared statement may be another's
            elif url.drivername.removesuffix("+pymysql") in ("mysql", "mariadb"):
                url = url.set(drivername=f"{url.get_backend_name()}+pymysql")
                options |= {"read_timeout": STATEMENT_SECONDS, "write_timeout": STATEMENT_SECONDS}
            self._engines[write] = sql.create_engine(url, poolclass=sql.NullPool, connect_args=options)
        return self._engines[write]

    @contextmanager
    def connect(self, write: bool = False) -> Iterator[sql.Connection]:
        try:
            with self._engine(write).begin() as connection:
                for statement in _opening(connection.dialect.name, write):
                    connection.exec_driver_sql(statement)
                yield connection
        except (SQLAlchemyError, ImportError) as error:
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise DatabaseError(f"the database: {self._vault.redact(cause)}") from None

    def _table(self, *columns: str) -> sql.TableClause:
        assert self.settings
        schema, _, name = self.settings.table.rpartition(".")
        names = {self.settings.key, self.settings.value, *columns}
        return sql.table(name, *map(sql.column, sorted(names)), schema=schema or None)

    def _read(self, connection: sql.Connection, key: str | None = None) -> Snapshot:
        assert self.settings
        table = self._table()
        query = sql.select(sql.text("*")).select_from(table).limit(MOST_ROWS + 1)
        if key is not None:
            query = query.where(table.c[self.settings.key] == _untyped(key)).with_for_update()
        rows = [dict(row) for row in connection.execute(query).mappings()]
        if len(rows) > MOST_ROWS:
            raise DatabaseError(f"the settings table has more than {MOST_ROWS:,} rows")
        if rows and not {self.settings.key, self.settings.value} <= rows[0].keys():
            raise DatabaseError(f"the settings table's columns are {', '.join(rows[0])}")
        found, entries = {}, {}
        for row in rows:
            name, value = str(row.pop(self.settings.key)), pack(row.pop(self.settings.value))
            content = (name, value, pack(row))
            if content not in self._entries:
                self._vault.learn_value(self._prefix + name, name, as_text(value))
            entry = self._entries.get(content) or Entry(
                self._blobs.put(value), 0, (0, 0), "row", self._blobs.put(content[2])
            )
            found[self._prefix + name] = entries[content] = entry
        if key is None:
            self._entries = entries
        return found

    def rows(self) -> Snapshot:
        if not self.settings:
            return {}
        patient = time.monotonic() >= self._impatient_until
        try:
            with self.connect() as connection:
                if not patient and connection.dialect.name == "sqlite":
                    connection.exec_driver_sql("pragma busy_timeout = 0")
                return self._read(connection)
        except DatabaseError:
            if patient:
                self._impatient_until = time.monotonic() + IMPATIENT_SECONDS
            raise

    def tables(self, most: int) -> tuple[dict[str, list[str]], int]:
        """The columns of the first tables, and how many tables there are."""
        with self.connect() as connection:
            inspector = sql.inspect(connection)
            names = inspector.get_table_names()
            return {name: [each["name"] for each in inspector.get_columns(name)] for name in names[:most]}, len(names)

    def columns(self, table: str) -> list[str] | None:
        with self.connect() as connection:
            inspector = sql.inspect(connection)
            known = table in inspector.get_table_names()
            return [each["name"] for each in inspector.get_columns(table)] if known else None

    def select(
        self, table: str, names: list[str], column: str, equals: str, limit: int
    ) -> tuple[list[dict[str, Any]], int]:
        """The first rows, where `column` equals a value if one is named, and how many such rows there are."""
        source = sql.table(table, *map(sql.column, names))
        query = sql.select(source).where(sql.cast(source.c[column], sql.Text) == equals if column else sql.true())
        with self.connect() as connection:
            total = connection.scalar(sql.select(sql.func.count()).select_from(query.subquery()))
            return [dict(row) for row in connection.execute(query.limit(limit)).mappings()], total or 0

    def swap(self, key: str, expected: Entry | None, new: Entry | None) -> Entry | None:
        """Writes the row only if it holds what is expected, in one transaction. Returns what it held."""
        assert self.settings
        with self.connect(write=True) as connection:
            held = self._read(connection, key).get(self._prefix + key)
            if (held and held.digest) != (expected and expected.digest):
                return held
            others = unpack(self._blobs.get(new.extra)) if new and new.extra and not held else {}
            table = self._table(*others)
            this = table.c[self.settings.key] == _untyped(key)
            if new is None:
                connection.execute(table.delete().where(this))
                return held
            values = _as_written(connection, table, others | {self.settings.value: unpack(self._blobs.get(new.digest))})
            if held:
                connection.execute(table.update().where(this).values(values))
            else:
                connection.execute(table.insert().values({self.settings.key: key} | values))
            return held
