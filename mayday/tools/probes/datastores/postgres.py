"""Reads a PostgreSQL server: with a login, as the user that runs it, or from its processes and files."""

import contextlib
import json
import os
import pwd
import re
import subprocess
import time
from abc import abstractmethod
from pathlib import Path
from typing import Any

import psutil

from mayday.rules.datastores.logins import Login
from mayday.rules.datastores.state import LogHolder, Refusal, Session
from mayday.rules.diagnosis.endpoints import Endpoint
from mayday.tools.probes.datastores.client import MOST_SESSIONS, PATIENCE, Client, Facts, TurnedAway

# libpq gives no code for a connection that failed, so the server's words are turned into one here.
_REFUSALS: dict[Refusal, str] = {
    "full": r"too many (clients|connections)|connection slots",
    "login": r"authentication failed|pg_hba|not permitted to log in|no password supplied|role .* does not exist",
    "starting": r"the database system is",
    "no_database": r"database .* does not exist",
    "silent": r"timeout",
    "down": r"refused|No such file",
}
_SETTINGS = f"set local statement_timeout = {PATIENCE * 1000}; set local search_path = pg_catalog"
_MARK = "extract(epoch from backend_start) || '/' || extract(epoch from state_change)"
_SESSIONS = f"""
select coalesce(json_agg(s), '[]') from (
    select pid as id, usename as user, datname as database, application_name as application,
        coalesce(host(client_addr) || ':' || client_port, '') as client, coalesce({_MARK}, '') as mark,
        case when state is null then 'hidden' when state = 'idle' then 'idle'
            when state like 'idle in%' then 'idle in transaction' else 'active' end as state,
        coalesce(extract(epoch from now() - state_change), 0) as seconds,
        case when state is null then '' else query end as statement, backend_xid is not null as wrote,
        pid in (select pid from pg_locks where not granted) as waits,
        case when pid in (select pid from pg_locks where not granted) then pg_blocking_pids(pid) else '{{}}' end
            as blocked_by
    from pg_stat_activity
    where coalesce(backend_type, 'client backend') = 'client backend' and usename is not null and datname is not null
        and pid <> pg_backend_pid() and application_name <> 'mayday'
    limit {MOST_SESSIONS}) s"""
_LOOK = f"""
select json_build_object(
    'sessions', ({_SESSIONS}),
    'limit', current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
        - coalesce(current_setting('reserved_connections', true)::int, 0),
    'standby', pg_is_in_recovery(),
    'read_only', current_setting('default_transaction_read_only')::bool,
    'sees_all', pg_has_role('pg_read_all_stats', 'usage'),
    'archive_fails', (select last_failed_time > coalesce(last_archived_time, '-infinity') from pg_stat_archiver),
    'slots', (select coalesce(json_agg(s), '[]') from (
        select slot_name as name, (case when pg_is_in_recovery() then pg_last_wal_replay_lsn()
            else pg_current_wal_lsn() end - restart_lsn)::bigint as size
        from pg_replication_slots where not active and restart_lsn is not null) s))"""
_TITLE = re.compile(
    r"postgres: (?:\S+: )?(?P<user>\S+) (?P<database>\S+) (?:\[local\]|(?P<host>\S+)\((?P<port>\d+)\)) (?P<doing>.*)"
)
_ARCHIVE = LogHolder(
    what="its archive_command keeps failing", cure="Read in its log why archive_command fails, and mend that."
)


def _refused(error: object) -> TurnedAway:
    said = re.split(r"FATAL:|ERROR:", str(error))[-1].strip().partition("\n")[0]
    return TurnedAway(next((code for code, sign in _REFUSALS.items() if re.search(sign, said)), "other"), said)


def _slot(name: str, size: int = 0, is_unused: bool = True) -> LogHolder:
    what = f"the replication slot {name} {'is not in use, and keeps' if is_unused else 'may be keeping'} its WAL"
    cure = f"Start the replica of {name} again, or if it is gone for good: `select pg_drop_replication_slot('{name}')`"
    return LogHolder(what=what, cure=cure, size=size)


class _Sql(Client):
    @abstractmethod
    def value(self, query: str) -> Any:
        """Runs a query whose result is one JSON value."""

    def look(self) -> Facts:
        row = self.value(_LOOK)
        holds = [_slot(**slot) for slot in row["slots"]] + ([_ARCHIVE] if row["archive_fails"] else [])
        read_only = "default_transaction_read_only is on" if row["read_only"] else ""
        return {
            "sessions": [Session(**each) for each in row["sessions"]],
            "connections": len(row["sessions"]),
            "limit": row["limit"],
            "read_only": "it is a standby, in recovery" if row["standby"] else read_only,
            "holds": holds,
            "log_size": max((hold.size for hold in holds), default=0),
            "unseen": "" if row["sees_all"] else f"{self.who} may not see what other users' sessions do",
        }

    def end(self, session: Session) -> None:
        if re.fullmatch(r"[\d./]+", session.mark):
            same = f"pid = {session.id:d} and {_MARK} = '{session.mark}'"
            self.value(f"select to_json(count(pg_terminate_backend(pid))) from pg_stat_activity where {same}")


class WithLogin(_Sql):
    def __init__(self, endpoint: Endpoint, login: Login) -> None:
        try:
            import psycopg
        except ImportError:
            raise TurnedAway("other", "psycopg is missing; install mayday[postgres]") from None
        self.who, self._errors = login.user, psycopg.Error

        def connect(database: str) -> psycopg.Connection[Any]:
            try:
                return psycopg.connect(
                    host=endpoint.host,
                    port=endpoint.port,
                    user=login.user or None,
                    password=login.password or None,
                    dbname=database or None,
                    connect_timeout=PATIENCE,
                    tcp_user_timeout=PATIENCE * 1000,
                    application_name="mayday",
                    autocommit=True,
                )
            except psycopg.Error as error:
                raise _refused(error) from None

        try:
            self._connection = connect(login.database)
        except TurnedAway as error:
            if error.refusal != "no_database" or login.database:
                raise
            self._connection = connect("postgres")

    def value(self, query: str) -> Any:
        try:
            with self._connection.transaction():  # PgBouncer keeps a setting only within a transaction
                self._connection.execute(_SETTINGS)
                return self._connection.execute(query.encode()).fetchall()[0][0]
        except self._errors as error:
            raise _refused(error) from None

    def close(self) -> None:
        self._connection.close()


class AsOwner(_Sql):
    """Runs the server's own psql on its Unix socket, as the user that runs the server. pg_hba.conf decides."""

    def __init__(self, server: psutil.Process, port: int) -> None:
        try:
            self._owner = pwd.getpwuid(server.uids().real)
            if os.getuid() not in (0, self._owner.pw_uid):
                raise TurnedAway("other", f"Mayday runs neither as root nor as {self._owner.pw_name}")
            paths = (Path(str(each.laddr)) for each in server.net_connections("unix"))
            folder = next(path.parent for path in paths if path.name == f".s.PGSQL.{port}")
            psql = Path(server.exe()).with_name("psql")
        except (psutil.Error, KeyError, StopIteration):
            raise TurnedAway("other", "it has no Unix socket that Mayday can see") from None
        self.who = f"{self._owner.pw_name}, on its socket"
        self._command = [str(psql), "-XAtqw1", "-v", "ON_ERROR_STOP=1", "-h", str(folder), "-p", str(port), "postgres"]

    def value(self, query: str) -> Any:
        owner: dict[str, Any] = {"user": self._owner.pw_uid, "group": self._owner.pw_gid, "extra_groups": []}
        try:
            done = subprocess.run(
                [*self._command, "-c", _SETTINGS, "-c", query],
                env={"PGAPPNAME": "mayday", "PGCLIENTENCODING": "UTF8", "PGPASSFILE": "/nonexistent"},
                cwd="/",
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=PATIENCE,
                check=False,
                **(owner if os.getuid() == 0 else {}),
            )
        except subprocess.TimeoutExpired:
            raise TurnedAway("silent", f"no answer within {PATIENCE} s") from None
        except OSError as error:
            raise TurnedAway("other", f"cannot run psql: {error.strerror}") from None
        if done.returncode:
            raise _refused(done.stderr)
        return json.loads(done.stdout)


class ByProcesses(Client):
    """A server that is full even for a superuser still has one process for each session, with a telling title."""

    who = "its list of processes"

    def __init__(self, server: psutil.Process) -> None:
        self._server = server

    def _sessions(self) -> list[Session]:
        found = []
        for child in self._server.children() if self._server.is_running() else ():
            with contextlib.suppress(psutil.Error):
                title = _TITLE.match(" ".join(child.cmdline()).strip())
                if title and title["user"] != "walsender":
                    is_idle, in_transaction = title["doing"] == "idle", title["doing"].startswith("idle in")
                    session = Session(
                        id=child.pid,
                        user=title["user"],
                        database=title["database"],
                        client=f"{title['host']}:{title['port']}" if title["host"] else "",
                        state="idle" if is_idle else "idle in transaction" if in_transaction else "active",
                        mark=f"process {child.create_time():.0f}/{child.num_ctx_switches().voluntary}",
                        seconds=time.time() - child.create_time(),
                        wrote=in_transaction,  # a title does not say, so it is assumed
                    )
                    found.append(session)
        return found

    def look(self) -> Facts:
        sessions = self._sessions()
        return {"sessions": sessions, "connections": len(sessions)}

    def end(self, session: Session) -> None:
        """SIGTERM is what pg_terminate_backend sends."""
        try:
            if any((each.id, each.mark) == (session.id, session.mark) for each in self._sessions()):
                psutil.Process(session.id).terminate()
        except psutil.AccessDenied:
            raise TurnedAway("other", f"Mayday may not signal process {session.id}") from None
        except psutil.NoSuchProcess:
            pass


def log_in_folder(folder: Path) -> Facts:
    """What the data folder shows of the WAL. A server whose disk is full stops, and can no longer be asked."""
    try:
        size = sum(entry.stat().st_size for entry in os.scandir(folder / "pg_wal") if entry.is_file())
        unarchived = sum(name.endswith(".ready") for name in os.listdir(folder / "pg_wal/archive_status"))
        slots = [_slot(name, is_unused=False) for name in sorted(os.listdir(folder / "pg_replslot"))]
    except OSError:
        return {}
    return {"log_size": size, "holds": [_ARCHIVE] if unarchived > 2 else slots}
