"""Mayday's record, as the terminal commands reach it: through the store, with no web page between."""

import getpass
import os
from pathlib import Path

from sqlmodel import col, select

from cli.options import open_state
from mayday.errors import UsageError
from mayday.store import services
from mayday.store.connection import Store
from mayday.store.incident import incidents
from mayday.store.tables import Incident, Service

SHORTEST_PART = 4


class Record:
    def __init__(self, config: Path, state: Path | None) -> None:
        """mayday.toml only says where the state is. It is not read, so a mistake in it stops no command."""
        self.state = open_state(config, state, create="MAYDAY_DATABASE_URL" in os.environ)
        self.store = Store(self.state.database_url)

    def incident(self, name: str) -> Incident:
        """By its id, by either end of its id, or as `last`."""
        if name == "last":
            found = incidents.page(self.store, 1)
        elif not name.isprintable() or len(name) < SHORTEST_PART:
            found = []
        elif exact := incidents.get(self.store, name):
            found = [exact]
        else:
            ids = col(Incident.id)
            either = ids.startswith(name, autoescape=True) | ids.endswith(name, autoescape=True)
            with self.store.read() as session:
                found = list(session.exec(select(Incident).where(either).limit(2)))
        if len(found) != 1:
            how = "more than one incident matches" if found else "there is no incident"
            raise UsageError(f"{how} {name!r}; `mayday incidents` lists them")
        return found[0]

    def services(self, names: tuple[str, ...] = ()) -> list[Service]:
        """Those named, or all."""
        known = {service.name: service for service in services.listed(self.store)}
        if not known:
            raise UsageError(f"no service has been watched with the state in {self.state.folder}; run `mayday up`")
        if unknown := [name for name in names if name not in known]:
            raise UsageError(f"there is no service named {unknown[0]!r}; there are: {', '.join(known)}")
        return [known[name] for name in dict.fromkeys(names) or known]


def who(by: str | None) -> str:
    if by is not None:
        if not by.strip() or not by.isprintable() or len(by) > 80:
            raise UsageError("--by takes a name of 1 to 80 printable characters")
        return by
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"
