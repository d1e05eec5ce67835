"""What the client of each product can do."""

from abc import ABC, abstractmethod
from typing import Any

from mayday.rules.datastores.state import Refusal, Session

PATIENCE = 2  # seconds for a connection, and for a statement
MOST_SESSIONS = 5000
Facts = dict[str, Any]  # fields of a Datastore


class TurnedAway(OSError):
    def __init__(self, refusal: Refusal, said: str) -> None:
        super().__init__(" ".join(said.split()))
        self.refusal = refusal


class Client(ABC):
    """One way into a datastore. Every method raises TurnedAway."""

    who = ""

    @abstractmethod
    def look(self) -> Facts: ...

    @abstractmethod
    def end(self, session: Session) -> None:
        """Ends the session, unless it has done anything since it was seen."""

    def close(self) -> None:  # noqa: B027 (not every client keeps a connection)
        pass
