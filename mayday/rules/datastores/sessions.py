"""Decides which of a datastore's sessions may be ended."""

import re
from collections import Counter

from mayday.rules.datastores.state import Datastore, Session

LEAST_SHARE = 0.25  # an owner with fewer of the connections is not the one who has used them up
MOST_ENDED = 200
BLOCKING_SECONDS = 1  # an idle transaction that is younger may be between two statements
RUNNING_SECONDS = 30
_BACKUP = re.compile(r"dump|backup|restore|pg_repack|pgbackrest|barman|wal-g", re.IGNORECASE)


def is_backup(session: Session) -> bool:
    return bool(_BACKUP.search(f"{session.application} {session.user}"))


def _counted(store: Datastore) -> list[Session]:
    """The sessions that count towards the limit that was reached. A server with room has a limit for this user."""
    has_room = 0 < store.connections < store.limit * 0.9
    return [each for each in store.sessions if not has_room or each.user == store.user]


def greatest_owner(store: Datastore) -> list[Session]:
    """The sessions of whoever holds the most."""
    sessions = _counted(store)
    owners = Counter(each.owner for each in sessions).most_common(1)
    return [each for each in sessions if each.owner == owners[0][0]]


def idle_to_end(store: Datastore) -> list[Session]:
    """The greatest owner's idle sessions, the oldest first, until half the connections are free.

    A session with uncommitted changes is left alone, because ending it would lose them.
    """
    held, total = greatest_owner(store), len(_counted(store))
    idle = [each for each in held if each.is_idle and not each.wrote and not is_backup(each)]
    idle = [each for each in idle if each.mark or each.seconds >= BLOCKING_SECONDS]
    if len(idle) < max(2, LEAST_SHARE * total):
        return []
    return sorted(idle, key=lambda each: (-each.seconds, each.id))[: min(MOST_ENDED, (total + 1) // 2)]


def waiting(store: Datastore) -> list[Session]:
    """The sessions that wait for a lock. Those of other users and databases do not hold the service up."""
    waiters = [each for each in store.sessions if each.waits]
    if store.database:
        return [each for each in waiters if each.database == store.database]
    return [each for each in waiters if each.user == store.user] if store.user else waiters


def blockers(store: Datastore) -> list[Session]:
    """The sessions at the head of the queues that the service waits in."""
    by_id, waiters = {each.id: each for each in store.sessions}, waiting(store)
    queue, visited = list(waiters), {each.id for each in waiters}
    for session in queue:
        ahead = [by_id[each] for each in session.blocked_by if each in by_id and each not in visited]
        visited.update(each.id for each in ahead)
        queue += ahead
    heads = [each for each in queue if not each.waits]
    # MariaDB may not say who holds a table. If only one session could, then it does.
    others = [each for each in store.sessions if not each.waits]
    is_unsaid = waiters and not any(each.blocked_by for each in queue) and not store.unseen
    return others if is_unsaid and len(others) == 1 and store.product == "MySQL" else heads


def forgotten_transaction(store: Datastore) -> list[Session]:
    """The only idle transaction that holds locks. A service that gives up on a lock leaves no queue to follow."""
    held = [each for each in store.sessions if each.state == "idle in transaction" and each.wrote]
    held = [each for each in held if store.database in ("", each.database)]
    return held if len(held) == 1 else []


def may_end_blocker(session: Session) -> bool:
    """A migration, a backup or a write that is still running is somebody's work, and only a person may end it."""
    if is_backup(session):
        return False
    if session.is_idle:
        return session.seconds >= BLOCKING_SECONDS
    is_reading = bool(re.match(r"(?i)\s*select\b", session.statement)) and not session.wrote
    return session.state == "active" and is_reading and session.seconds >= RUNNING_SECONDS


def masked(statement: str) -> str:
    """A statement without its quoted values, which may be anybody's data. The server may have cut one short."""
    return re.sub(r"(?s)'(?:[^'\\]|\\.)*+(?:'|\\?$)|\$(\w*)\$.*?(?:\$\1\$|$)", "'…'", statement[:2000])
