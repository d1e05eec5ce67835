"""Reads a MySQL or MariaDB server."""

import contextlib
import getpass
from collections import defaultdict
from typing import Any

import psutil

from mayday.rules.datastores.logins import Login
from mayday.rules.datastores.state import LogHolder, Refusal, Session
from mayday.rules.diagnosis.endpoints import Endpoint
from mayday.tools.probes.datastores.client import MOST_SESSIONS, PATIENCE, Client, Facts, TurnedAway

_REFUSALS: dict[Refusal, tuple[int, ...]] = {
    "full": (1040, 1203, 1226),
    "login": (1044, 1045, 1130, 1698, 1820, 1862, 3118, 4151),
    "no_database": (1049,),
    "starting": (1053,),
    "down": (2002, 2003),
    "silent": (2013,),
}
_NO_SUCH_SESSION = 1094
_VARIABLES = "'max_connections', 'read_only', 'log_bin', 'binlog_expire_logs_seconds', 'expire_logs_days'"
# Each version has some of these. Each gives pairs of a waiting session and the one that it waits for.
_WAITS = (
    "select waiting_pid as waiter, blocking_pid as holder from sys.innodb_lock_waits",
    "select w.trx_mysql_thread_id as waiter, h.trx_mysql_thread_id as holder from information_schema.innodb_lock_waits"
    " join information_schema.innodb_trx w on w.trx_id = requesting_trx_id"
    " join information_schema.innodb_trx h on h.trx_id = blocking_trx_id",
    "select tw.processlist_id as waiter, th.processlist_id as holder from performance_schema.metadata_locks w"
    " join performance_schema.metadata_locks h on h.object_type = w.object_type"
    " and h.object_schema <=> w.object_schema and h.object_name <=> w.object_name"
    " join performance_schema.threads tw on tw.thread_id = w.owner_thread_id"
    " join performance_schema.threads th on th.thread_id = h.owner_thread_id"
    " where w.lock_status = 'PENDING' and h.lock_status = 'GRANTED' and tw.thread_id <> th.thread_id",
)
_NOT_CLIENTS = ("Binlog Dump", "Binlog Dump GTID", "Daemon", "Connect", "Slave_IO", "Slave_SQL", "Killed")


class MySql(Client):
    def __init__(self, **where: Any) -> None:
        import pymysql

        self.who, self._errors = where["user"] + (", on its socket" if "unix_socket" in where else ""), pymysql.Error
        limits: dict[str, Any] = dict.fromkeys(("connect_timeout", "read_timeout", "write_timeout"), PATIENCE)
        try:
            self._connection = pymysql.connect(
                autocommit=True, cursorclass=pymysql.cursors.DictCursor, **limits | where
            )
        except (pymysql.Error, RuntimeError) as error:
            raise _refused(error) from None

    @classmethod
    def with_login(cls, endpoint: Endpoint, login: Login) -> "MySql":
        return cls(host=endpoint.host, port=endpoint.port, user=login.user, password=login.password.encode())

    @classmethod
    def on_socket(cls, server: psutil.Process) -> "MySql":
        """Logs in under Mayday's own name with no password, which the server allows its administrator on its socket."""
        try:
            path = next(str(each.laddr) for each in server.net_connections("unix") if str(each.laddr).startswith("/"))
        except (psutil.Error, StopIteration):
            raise TurnedAway("other", "it has no Unix socket that Mayday can see") from None
        return cls(unix_socket=path, user=getpass.getuser())

    def _rows(self, query: str) -> list[dict[str, Any]]:
        try:
            with self._connection.cursor() as cursor:
                cursor.execute(query)
                return [{key.lower(): value for key, value in row.items()} for row in cursor.fetchall()]
        except self._errors as error:
            raise _refused(error) from None

    def _rows_if_any(self, query: str) -> list[dict[str, Any]] | None:
        """Returns None if this version lacks the table, or this user the right to read it."""
        try:
            return self._rows(query)
        except TurnedAway:
            return None

    def _sessions(self, only: str = "id <> connection_id()") -> tuple[list[Session], bool]:
        """The clients' sessions, and whether this user may see them all."""
        listed = self._rows(f"select * from information_schema.processlist where {only} limit {MOST_SESSIONS}")
        open_ones = self._rows_if_any("select * from information_schema.innodb_trx")
        transactions = {row["trx_mysql_thread_id"]: row for row in open_ones or ()}
        holders = defaultdict(set)
        for query in _WAITS if any(row["command"] != "Sleep" for row in listed) else ():
            for row in self._rows_if_any(query) or ():
                holders[row["waiter"]].add(row["holder"])
        found = []
        for row in (row for row in listed if row["command"] not in _NOT_CLIENTS and row["user"] != "system user"):
            transaction, doing = transactions.get(row["id"], {}), row["state"] or ""
            waits = transaction.get("trx_state") == "LOCK WAIT" or (doing.startswith("Waiting") and "lock" in doing)
            session = Session(
                id=row["id"],
                user=row["user"],
                database=row["db"] or "",
                client=row["host"] if ":" in row["host"] else "",
                state="active" if row["command"] != "Sleep" else "idle in transaction" if transaction else "idle",
                mark=str(row.get("query_id", "")),
                seconds=float(row.get("time_ms") or 0) / 1000 or row["time"] or 0,
                statement=row["info"] or "",
                # Without the right to see transactions, any session may have one.
                wrote=open_ones is None
                or bool(transaction.get("trx_rows_modified") or transaction.get("trx_rows_locked")),
                waits=waits or row["id"] in holders,
                blocked_by=tuple(sorted(filter(None, holders.get(row["id"], ())))),
            )
            found.append(session)
        return found, open_ones is not None

    def look(self) -> Facts:
        rows = self._rows(f"show global variables where variable_name in ({_VARIABLES})")
        settings = {row["variable_name"]: row["value"] for row in rows}
        sessions, sees_all = self._sessions()
        logs = self._rows_if_any("show binary logs") if settings["log_bin"] == "ON" else None
        expires = any(float(settings.get(name, 0)) for name in ("binlog_expire_logs_seconds", "expire_logs_days"))
        hold = LogHolder(
            what=f"its binary logs {'are kept for too long' if expires else 'never expire'}",
            cure="Once every replica and backup has them: `purge binary logs before now() - interval 1 day`. "
            "Then set binlog_expire_logs_seconds.",
        )
        return {
            "sessions": sessions,
            "connections": int(self._rows("show global status like 'Threads_connected'")[0]["value"]) - 1,
            "limit": int(settings["max_connections"]),
            "read_only": "" if settings["read_only"] == "OFF" else "read_only is on",
            "log_size": sum(row["file_size"] for row in logs or ()),
            "holds": [hold] if logs else [],
            "unseen": "" if sees_all else f"{self.who} lacks the PROCESS right, and sees no other user's sessions",
        }

    def end(self, session: Session) -> None:
        for now in self._sessions(f"id = {session.id:d}")[0]:
            if (now.mark, now.client, now.state) == (session.mark, session.client, session.state):
                try:
                    self._rows(f"kill connection {session.id:d}")
                except TurnedAway as error:
                    if not str(error).endswith(f"[{_NO_SUCH_SESSION}]"):
                        raise

    def close(self) -> None:
        with contextlib.suppress(self._errors):
            self._connection.close()


def _refused(error: Exception) -> TurnedAway:
    code = error.args[0] if error.args else 0
    refusal: Refusal = next((refusal for refusal, codes in _REFUSALS.items() if code in codes), "other")
    return TurnedAway(refusal, f"{error.args[-1]} [{code}]" if len(error.args) > 1 else str(error))
