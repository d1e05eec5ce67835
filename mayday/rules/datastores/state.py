"""One look at a datastore."""

from typing import Literal

from mayday.rules.value import Value

Refusal = Literal["down", "silent", "login", "full", "starting", "no_database", "other"]


class Session(Value):
    id: int
    user: str = ""
    database: str = ""
    client: str = ""  # its host and port
    application: str = ""
    state: Literal["idle", "idle in transaction", "active", "hidden"] = "hidden"
    mark: str = ""  # it changes whenever the session does anything; empty if the server keeps no such thing
    seconds: float = 0  # in this state
    statement: str = ""  # the current one, or else the last
    wrote: bool = False  # it has changes or exclusive locks that are not committed
    waits: bool = False  # for a lock
    blocked_by: tuple[int, ...] = ()

    @property
    def owner(self) -> str:
        """Who opened it. The sessions of one program have the same owner."""
        program = f" ({self.application})" if self.application else ""
        return f"{self.user or 'a user'}{program} from {self.client.rpartition(':')[0] or 'this host'}"

    @property
    def is_idle(self) -> bool:
        return self.state in ("idle", "idle in transaction")


class LogHolder(Value):
    """Something that keeps the server from removing its old log."""

    what: str
    cure: str
    size: int = 0  # in bytes, if it is known


class Datastore(Value):
    product: str
    address: str
    refusal: Refusal | None = None  # how it answers the service's login, or a connection if no login is known
    said: str = ""  # its own words for that
    user: str = ""  # the service's, if Mayday found its login
    database: str = ""
    logged_in: bool = False  # the service's login works
    seen_as: str = ""  # the login that the rest was read with; empty if nothing could be read
    unseen: str = ""  # what Mayday could not see, and why
    limit: int = 0  # of connections that an ordinary user may open
    connections: int = 0
    sessions: tuple[Session, ...] = ()  # those of clients, without Mayday's own and without replicas
    read_only: str = ""  # why it takes no writes
    out_of_memory: str = ""
    folder: str = ""  # of its data, if that is on this host
    log_size: int = 0
    holds: tuple[LogHolder, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.product} at {self.address}"

    @property
    def is_full(self) -> bool:
        return self.refusal == "full" or 0 < self.limit <= self.connections


class Datastores(Value):
    datastores: tuple[Datastore, ...]
