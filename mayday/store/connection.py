"""Opening the store, on SQLite or PostgreSQL, from several processes at once."""

import errno
import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError
from sqlmodel import Session

from mayday import reserve
from mayday.errors import UsageError
from mayday.store import tables

MIGRATIONS = Path(__file__).with_name("migrations")
REVISIONS = sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
_VERSION = sql.Table(  # as Alembic makes it
    "alembic_version",
    sql.MetaData(),
    sql.Column("version_num", sql.String(32), nullable=False),
    sql.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)
_MIGRATION_LOCK = 0x6D6179646179
_DISK_IS_FULL = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
_TO_OPEN = 256 << 10  # bytes, for the files that SQLite makes beside a database
# Without these, a call to a machine that has vanished waits for a quarter of an hour.
_POSTGRES_WAITS = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}


def storable(text: str) -> str:
    """Returns text that both databases accept. PostgreSQL refuses NUL, and both refuse half a surrogate pair."""
    return text.replace("\0", "").encode(errors="replace").decode()


class _Cleaning(Session):
    """A session that cleans text, so that a log line or a model's reply is stored alike on both databases."""


@sql.event.listens_for(_Cleaning, "before_flush")
def _clean(session: Session, *_: object) -> None:
    for row in (*session.new, *session.dirty):
        for name, value in list(vars(row).items()):
            if isinstance(value, str) and (cleaned := storable(value)) != value:
                setattr(row, name, cleaned)


class Store:
    def __init__(self, url: str) -> None:
        try:
            address = _parsed(url)
            reserve.with_room(Path(address.database or ""), _TO_OPEN, lambda: self._open(address))
        except ImportError as error:
            raise UsageError(f"the store needs {error.name}; install Mayday with its `postgres` extra") from None
        except (SQLAlchemyError, sqlite3.Error, OSError) as error:
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise UsageError(f"cannot open the store: {cause}") from None

    def _open(self, address: sql.URL) -> None:
        try:
            self.engine = _engine(address)
            # SQLite's own wait for a lock sleeps in long steps, so this process's writers queue here instead.
            self._writing = threading.Lock() if self.engine.dialect.name == "sqlite" else nullcontext()
            self._writer = self.engine.execution_options(writes=True)
            self._migrate()
        except (SQLAlchemyError, sqlite3.Error) as error:
            if getattr(getattr(error, "orig", error), "sqlite_errorname", None) in _DISK_IS_FULL:
                raise OSError(errno.ENOSPC, "the disk is full", address.database) from None
            raise

    @contextmanager
    def read(self) -> Iterator[Session]:
        with Session(self.engine) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """Opens a write transaction.

        On PostgreSQL, the caller must lock the row that it decides by (`with_for_update`).
        """
        with self._writing, _Cleaning(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    @contextmanager
    def write_plainly(self) -> Iterator[sql.Connection]:
        """A transaction with no session, for frequent writes that a power cut may lose."""
        with self._writing, self._writer.begin() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql("set local synchronous_commit = off")
            yield connection

    def _migrate(self) -> None:
        with self.engine.connect() as connection:
            if _revision(connection) == REVISIONS[-1]:
                return
        with self._writer.begin() as connection:
            if connection.dialect.name == "postgresql":
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            found = _revision(connection)  # another process may have got the lock first
            if found is None:
                _create(connection)
            elif found != REVISIONS[-1]:
                upgrade(connection)


def _revision(connection: sql.Connection) -> str | None:
    """Returns None for an empty store."""
    versioned = sql.inspect(connection).has_table(_VERSION.name)
    found: str | None = connection.scalar(_VERSION.select()) if versioned else None
    if found and found not in REVISIONS:
        raise UsageError(f"the store has revision {found}, from a newer Mayday")
    return found


def _create(connection: sql.Connection) -> None:
    """Makes what the migrations would make. Alembic would stay in the memory of a process that has run it once."""
    tables.Service.metadata.create_all(connection, checkfirst=False)
    _VERSION.create(connection, checkfirst=True)
    connection.execute(_VERSION.insert().values(version_num=REVISIONS[-1]))


def upgrade(connection: sql.Connection, revision: str = "head") -> None:
    """Runs the migrations that the store lacks."""
    from alembic import command, config  # slow to import, and seldom needed

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _alembic:
        command.upgrade(settings, revision)


_alembic = threading.Lock()  # Alembic keeps its context in a global


def _serialized(value: Any) -> str:
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)
    except ValueError:  # NaN and Infinity are not JSON, and PostgreSQL refuses them
        return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def _parsed(text: str) -> sql.URL:
    """Parses the database's address. No error message quotes it, because it may hold a password."""
    try:
        url = sql.make_url(text)
    except (SQLAlchemyError, ValueError):
        url = None
    if url and url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set(drivername="postgresql+psycopg")
    if url and url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise UsageError("MAYDAY_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE")


def _postgres_engine(url: sql.URL, options: dict[str, Any]) -> sql.Engine:
    waits = {name: value for name, value in _POSTGRES_WAITS.items() if name not in url.query}
    engine = sql.create_engine(url, pool_pre_ping=True, connect_args=waits, **options)

    @sql.event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        # A frozen worker must not hold an incident's lock against every other machine.
        connection.execute("set idle_in_transaction_session_timeout = '30s'; set time zone 'UTC'")
        connection.commit()

    return engine


def _engine(url: sql.URL) -> sql.Engine:
    options: dict[str, Any] = {"json_serializer": _serialized, "pool_size": 8, "max_overflow": 32}
    if url.get_backend_name() != "sqlite":
        # A server admits 100 connections by default.
        return _postgres_engine(url, options | {"pool_size": 4, "max_overflow": 8})
    _switch_to_wal(url.database or "")
    engine = sql.create_engine(url, connect_args={"isolation_level": None, "timeout": 30}, **options)

    @sql.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript("pragma foreign_keys=on; pragma synchronous=normal")

    @sql.event.listens_for(engine, "begin")
    def begin(connection: sql.Connection) -> None:
        # A transaction that reads and then writes loses updates unless it takes the lock first.
        connection.exec_driver_sql("begin immediate" if connection.get_execution_options().get("writes") else "begin")

    return engine


def _switch_to_wal(path: str) -> None:
    """Switches SQLite to WAL mode.

    Processes that start together race to do so, and the busy timeout does not cover it.
    """
    deadline = time.monotonic() + 10
    while True:
        try:
            with closing(sqlite3.connect(path)) as connection:
                connection.execute("pragma journal_mode=wal")
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
        else:
            return
