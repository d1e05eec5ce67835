"""The remedy that ends a datastore's idle or blocking sessions, and spares everybody else a restart."""

import contextlib
from collections.abc import Sequence
from typing import Self

from mayday.rules.datastores import sessions as rules
from mayday.rules.datastores.findings import Reason
from mayday.rules.datastores.state import Datastore, Session
from mayday.tools.probes.datastores import stores
from mayday.tools.resources.errors import Stale
from mayday.tools.resources.host.remedy import Remedy
from mayday.tools.site import Site


def _as_planned(session: Session) -> Session:
    """Without what changes while the session itself does nothing."""
    return session.model_copy(update={"seconds": 0})


class EndSessions(Remedy):
    name = "end-sessions"

    product: str
    reason: Reason
    sessions: tuple[Session, ...]

    @classmethod
    def of(cls, store: Datastore, sessions: Sequence[Session], reason: Reason) -> Self:
        planned = tuple(map(_as_planned, sorted(sessions, key=lambda each: each.id)))
        return cls(subject=store.address, product=store.product, reason=reason, sessions=planned)

    @property
    def title(self) -> str:
        count, kind = len(self.sessions), "idle" if self.reason == "idle" else "blocking"
        return f"end {count} {kind} session{'s' * (count > 1)} of {self.product} at {self.subject}"

    @property
    def lasting_cure(self) -> str:
        setting = {"PostgreSQL": "idle_in_transaction_session_timeout", "MySQL": "wait_timeout", "Redis": "timeout"}
        return f"Mend the program of {self.sessions[0].owner} that leaves them open, or set {setting[self.product]}."

    @property
    def paths(self) -> Sequence[str]:
        return sorted({f"session:{each.user}" for each in self.sessions})

    def shown(self, site: Site) -> list[str]:
        return [
            f"session {each.id} of {each.owner}, {each.state}"
            + (f", in {each.database}" if each.database else "")
            + (f": {each.statement}" if each.statement else "")
            + (" (what it has not committed is rolled back)" if each.wrote else "")
            for each in self.sessions
        ] + ["A session that has done anything since it was listed is left alone."]

    def _still_due(self, site: Site) -> tuple[stores.Way, list[Session]]:
        target = next((each for each in stores.targets(site) if each.endpoint.address == self.subject), None)
        if target is None:
            raise Stale(f"the service no longer uses {self.product} at {self.subject}")
        store, way = stores.examined(site, target)
        if way is None:
            raise Stale(f"{store.name} no longer lets Mayday look at its sessions")
        if self.reason == "idle" and not store.is_full:
            raise Stale(f"{store.name} has free connections again")
        blocking = rules.blockers(store) if rules.waiting(store) else rules.forgotten_transaction(store)
        due = [
            each
            for each in (store.sessions if self.reason == "idle" else blocking)
            if _as_planned(each) in self.sessions
        ]
        due = [each for each in due if each.mark or each.seconds >= rules.BLOCKING_SECONDS]
        if len(due) < len(self.sessions) / (2 if self.reason == "idle" else 1):
            raise Stale(f"the sessions of {store.name} have gone on or ended since they were listed")
        return way, due

    def check(self, site: Site) -> None:
        self._still_due(site)

    def act(self, site: Site) -> None:
        way, due = self._still_due(site)
        with contextlib.closing(way()) as client:
            for session in due:
                client.end(session)
