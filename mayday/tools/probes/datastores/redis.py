"""Reads a Redis or Valkey server."""

import contextlib
from collections.abc import Iterator
from typing import Any

from pydantic import ByteSize

from mayday.rules.datastores.logins import Login
from mayday.rules.datastores.state import LogHolder, Refusal, Session
from mayday.rules.diagnosis.endpoints import Endpoint
from mayday.tools.probes.datastores.client import MOST_SESSIONS, PATIENCE, Client, Facts, TurnedAway

NEARLY = 0.95  # Redis frees its buffers after it refuses a write, and so stands just below its limit
# A replica, a master, a monitor, a subscriber and a worker that waits for a job all look idle, and are not.
_AT_WORK = set("SMOPb")


@contextlib.contextmanager
def _refusals() -> Iterator[None]:
    from redis import exceptions

    try:
        yield
    except exceptions.RedisError as error:
        kinds: dict[type[Exception], Refusal] = {
            exceptions.AuthenticationError: "login",
            exceptions.BusyLoadingError: "starting",
            exceptions.TimeoutError: "silent",
            exceptions.ConnectionError: "full" if "max number of clients" in str(error) else "down",
        }
        refusal: Refusal = next((refusal for kind, refusal in kinds.items() if isinstance(error, kind)), "other")
        raise TurnedAway(refusal, str(error)) from None


class Redis(Client):
    def __init__(self, endpoint: Endpoint, login: Login) -> None:
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        self.who = login.user or "default"
        with _refusals():
            self._server: Any = redis.Redis(
                endpoint.host,
                endpoint.port,
                username=login.user or None,
                password=login.password or None,
                ssl=login.tls,
                protocol=2,
                socket_timeout=PATIENCE,
                socket_connect_timeout=PATIENCE,
                retry=Retry(NoBackoff(), 0),
                driver_info=None,
                single_connection_client=True,
                decode_responses=True,
                encoding_errors="replace",
            )
            self._server.ping()

    def _sessions(self) -> list[Session]:
        own = self._server.client_id()
        return [
            Session(
                id=int(each["id"]),
                user=each.get("user", ""),
                client=each["addr"],
                application=each.get("name", ""),
                state="active" if _AT_WORK & set(each["flags"]) else "idle",
                seconds=int(each["idle"]),
                statement=each.get("cmd", ""),
                wrote="x" in each["flags"],
            )
            for each in self._server.client_list()[:MOST_SESSIONS]
            if int(each["id"]) != own
        ]

    def look(self) -> Facts:
        with _refusals():
            info = self._server.info()
        facts: Facts = {"connections": info["connected_clients"] - 1, "limit": info.get("maxclients", 0)}
        try:
            with _refusals():
                facts["sessions"] = self._sessions()
        except TurnedAway:
            facts["unseen"] = f"{self.who} may not list its clients"
        if info.get("role") == "slave":
            facts["read_only"] = f"it is a replica of {info.get('master_host')}:{info.get('master_port')}"
        elif "err" in (info.get("rdb_last_bgsave_status"), info.get("aof_last_write_status")):
            facts["read_only"] = "it cannot save its data to disk, so look at the space and the owner of its folder"
        limit, policy = info.get("maxmemory", 0), info.get("maxmemory_policy", "")
        if limit and info["used_memory"] >= NEARLY * limit and not policy.startswith("allkeys"):
            used, most = (ByteSize(size).human_readable(separator=" ") for size in (info["used_memory"], limit))
            facts["out_of_memory"] = f"it uses {used} of {most}, and its policy is {policy}"
        if info.get("aof_enabled") and info.get("aof_last_bgrewrite_status") == "err":
            hold = LogHolder(
                what="the rewrite of its append-only file fails", cure="Make room, then run `bgrewriteaof`."
            )
            facts |= {"log_size": info.get("aof_current_size", 0), "holds": [hold]}
        return facts

    def end(self, session: Session) -> None:
        with _refusals():
            self._server.client_kill_filter(_id=session.id, addr=session.client)

    def close(self) -> None:
        self._server.close()


class StandbyConnection(Redis):
    """A connection that is opened while the service is healthy. A full Redis keeps no place for an administrator."""

    def close(self) -> None:
        pass

    def ping(self) -> None:
        with _refusals():
            self._server.ping()


_kept: dict[tuple[str, int], tuple[Login, StandbyConnection]] = {}


def keep(endpoint: Endpoint, login: Login) -> None:
    with contextlib.suppress(TurnedAway):
        if (known := _kept.get(endpoint.key)) and known[0] == login:
            known[1].ping()
        else:
            _kept[endpoint.key] = (login, StandbyConnection(endpoint, login))


def kept(endpoint: Endpoint) -> StandbyConnection:
    if endpoint.key not in _kept:
        raise TurnedAway("other", "it had no connection open when the server filled up")
    return _kept[endpoint.key][1]
