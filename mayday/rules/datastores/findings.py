"""Turns a look at a datastore into findings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from pydantic import ByteSize

from mayday.rules.datastores import sessions
from mayday.rules.datastores.state import Datastore, Session
from mayday.rules.diagnosis import edits
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.endpoints import product_named
from mayday.rules.diagnosis.outside import RECOVERY
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.fixes.difference import Difference
from mayday.rules.value import clip

Reason = Literal["idle", "blocking"]
# How each product's clients report a refused login.
REFUSED_LOGIN = {
    "PostgreSQL": r"authentication failed for user|no pg_hba\.conf entry|not permitted to log in|no password supplied",
    "MySQL": r"Access denied for user|this account is locked|password has expired",
    "Redis": r"WRONGPASS|NOAUTH|invalid username-password|AuthenticationError",
}
_FULL = r"too many (?:clients|connections)|connection slots|max number of clients|max_user_connections"
_LOCKED = r"lock (?:wait )?timeout|could not obtain lock|LockNotAvailable"
_READ_ONLY = r"read.?only|MISCONF|NOREPLICAS"
_ABOUT_LOGIN = r"pass|user|auth|secret|://|\bacl"
LARGE_LOG = 1 << 30


class StoreFinding(NamedTuple):
    finding: Finding
    to_end: tuple[Session, ...] = ()
    reason: Reason = "idle"


def _size(size: int) -> str:
    return ByteSize(size).human_readable(separator=" ")


def described(session: Session) -> str:
    doing = "running" if session.state == "active" else session.state
    state = "" if session.state == "hidden" else f", {doing} for {session.seconds:.0f} s"
    statement = f" (`{clip(' '.join(session.statement.split()), 120)}`)" if session.statement else ""
    return f"session {session.id} of {session.owner}{state}{statement}"


@dataclass(frozen=True)
class Examination:
    store: Datastore
    symptoms: Symptoms
    is_own: bool = False  # it is the service itself, and not something that the service uses
    disk_is_full: bool = False
    login_is_exact: bool = False

    def found(self) -> Iterator[StoreFinding]:
        yield from self._connections()
        yield from self._locks()
        yield from map(StoreFinding, (*self._login(), *self._refused_writes(), *self._held_log(), *self._unready()))

    def _edit_about(self, topic: str) -> Difference | None:
        """An edit that could be the cause: one on this topic, or one to the datastore's own settings."""
        product = product_named(self.store.product)
        for edit in self.symptoms.differences:
            is_its_own = self.is_own or product_named(edit.path) == product
            if is_its_own or re.search(topic, " ".join((*edit.now, *edit.healthy)), re.IGNORECASE):
                return edit
        return None

    def _older_edit_about(self, topic: str) -> Difference | None:
        """A datastore takes its settings at a restart, which may come long after the edit."""
        product = product_named(self.store.product)
        its_own = (e for e in self.symptoms.earlier_differences if self.is_own or product_named(e.path) == product)
        return next((e for e in its_own if re.search(topic, " ".join((*e.now, *e.healthy)), re.IGNORECASE)), None)

    def _finding(self, kind: str, shown: bool, topic: str, summary: str, *steps: str, **more: Any) -> Finding:
        """`shown` says whether the service's failure shows this trouble. If not, the finding never leads."""
        older = self._older_edit_about(topic)
        is_cause = shown and not self._edit_about(topic) and not older
        if older:
            summary += f" An older edit may have taken effect only now: {edits.described(older)}."
        fields: dict[str, Any] = {
            "layer": "process" if self.is_own else "dependency",
            "certainty": 0.91 if is_cause else 0.6 if shown else 0.35,
            "rules_out_edits": is_cause and self.symptoms.seen_healthy,
            "reload_may_help": False,
            "next": tuple(filter(None, (*steps, self.store.unseen))),
        }
        return Finding(kind=kind, subject=self.store.address, summary=summary, **fields | more)

    def _ending(self, session: Session) -> str:
        commands = {"PostgreSQL": "select pg_terminate_backend({})", "MySQL": "kill {}", "Redis": "client kill id {}"}
        return f"`{commands[self.store.product].format(session.id)}`"

    def _connections(self) -> Iterator[StoreFinding]:
        store = self.store
        if not store.is_full:
            return
        held, to_end = sessions.greatest_owner(store), sessions.idle_to_end(store)
        limit = f" It has {store.connections} open, and allows {store.limit}." if store.limit else ""
        summary = f"{store.name} has too many connections, and refuses new ones.{limit}"
        steps = ["Find the clients that hold its connections and end the idle ones, or raise its limit."]
        if held:
            summary += f" {held[0].owner} holds {len(held)}, of which {sum(each.is_idle for each in held)} are idle."
            steps = [f"Have {held[0].owner} close its connections, or give that user a limit of its own."]
            steps += [f"End its idle sessions, each like this: {self._ending(each)}" for each in to_end[:1]]
        shown = self.symptoms.clues.says(_FULL) or (store.refusal == "full" and not self.symptoms.errors)
        # A restart would end everybody's sessions, so it is pointed at only if no session can be ended alone.
        words = ("idle", "session") if to_end else ("idle", "session", "connection")
        finding = self._finding("out_of_connections", shown, r"pool|conn|client", summary, *steps, cure_words=words)
        yield StoreFinding(finding, tuple(to_end))

    def _locks(self) -> Iterator[StoreFinding]:
        store, waiters = self.store, sessions.waiting(self.store)
        gave_up = self.symptoms.clues.says(f"{_LOCKED}|statement timeout")
        heads = sessions.blockers(store) if waiters else sessions.forgotten_transaction(store) if gave_up else []
        if not waiters and not heads:
            return
        stuck = f"{len(waiters)} of its sessions wait for a lock" if len(waiters) > 1 else "a session waits for a lock"
        summary = f"{store.name} blocks the service: {stuck if waiters else 'its statements time out on a lock'}."
        # A slow query times out too, so without a waiter or an error about a lock, no session is ended.
        is_guess = not waiters and not self.symptoms.clues.says(_LOCKED)
        if is_guess:
            summary = f"The service's statements time out in {store.name}. They may wait for {described(heads[0])}."
            steps = [f"Find out whether that session blocks them. If so, end it: {self._ending(heads[0])}"]
        elif heads:
            summary += f" The lock is held by {'; and by '.join(map(described, heads[:2]))}."
            steps = [f"Have its owner commit or roll back, or end it: {self._ending(heads[0])}"]
        else:
            suspects = sorted((each for each in store.sessions if not each.waits), key=lambda each: -each.seconds)
            summary += " The server does not say who holds it."
            steps = [f"Look at {described(each)}." for each in suspects[:2]]
        hangs = any(each.symptom in ("timeout", "slow") or each.status == 504 for each in self.symptoms.health.failing)
        to_end = heads if all(map(sessions.may_end_blocker, heads)) and not is_guess else []
        finding = self._finding(
            "blocked", hangs or gave_up, r"\block|for update", summary, *steps, cure_words=("lock", "transaction")
        )
        yield StoreFinding(finding, tuple(to_end), "blocking")

    def _login(self) -> Iterator[Finding]:
        store = self.store
        logged = self.symptoms.clues.says(REFUSED_LOGIN[store.product])
        is_refused = store.refusal == "login"
        if self.is_own or not (logged or (is_refused and self.login_is_exact and not self.symptoms.errors)):
            return
        whose = f"the login of {store.user}" if store.user else "the service's login"
        said = f" ({clip(store.said, 160)})" if is_refused and store.said else ""
        edit = self._edit_about(_ABOUT_LOGIN)
        if store.logged_in:
            summary = f"{store.name} takes the login in the settings, but refuses the one that the service sends."
            step = "Restart the service, so that it reads its settings again."
            yield Finding(layer="process", kind="old_login", certainty=0.6, summary=summary, next=(step,))
        elif edit:
            summary = f"{store.name} refuses {whose}{said}, after an edit to {edit.place}."
            step = f"Correct the login in {edit.place}, or give the server the new one."
            yield Finding(
                layer="config", kind="wrong_login", certainty=0.8, summary=summary, subject=edit.place, next=(step,)
            )
        else:
            summary = f"{store.name} refuses {whose}{said}."
            if self.symptoms.seen_healthy:
                summary += " No edit touched that login, so its password or its rights were changed on the server."
            step = "Get the current password from whoever runs it, put that into the settings, and restart the service."
            yield self._finding(
                "refused_login", True, _ABOUT_LOGIN, summary, step, cure_words=(), next=(step, RECOVERY)
            )

    def _refused_writes(self) -> Iterator[Finding]:
        store, says = self.store, self.symptoms.clues.says
        if store.read_only:
            summary = f"{store.name} is read-only: {store.read_only}."
            step = "Find out whether that is meant. If so, point the service at the server that takes writes."
            words: tuple[str, ...] = ("promot", "read-only", "readonly", "writ", "primary")
            yield self._finding(
                "read_only", says(_READ_ONLY), r"replica|read.?only|host", summary, step, cure_words=words
            )
        if store.out_of_memory:
            summary = f"{store.name} is out of memory, and refuses writes: {store.out_of_memory}."
            step = "Raise `maxmemory`, or remove the keys that fill it. If it is only a cache, let it evict keys."
            words = ("memory", "evict", "cache")
            yield self._finding("out_of_memory", says(r"\bOOM\b|maxmemory"), "memory", summary, step, cure_words=words)

    def _held_log(self) -> Iterator[Finding]:
        store = self.store
        if store.holds and (self.disk_is_full or store.log_size >= LARGE_LOG):
            holds = sorted(store.holds, key=lambda hold: -hold.size)[:2]
            causes = " and ".join(hold.what + (f" ({_size(hold.size)})" if hold.size else "") for hold in holds)
            where = f", and fills the disk of {store.folder}" if self.disk_is_full else ""
            summary = f"The log of {store.name} has grown to {_size(store.log_size)}{where}, because {causes}."
            steps = (*(hold.cure for hold in holds), "Do not delete its log files by hand: that can destroy the data.")
            shown = self.disk_is_full and (
                store.refusal == "down" or self.symptoms.clues.says("no space|disk.{0,4}full")
            )
            more = {"layer": "host", "cure_words": ("slot", "archiv", "binlog")} | (
                {"certainty": 0.96} if shown else {}
            )
            yield self._finding("log_held_back", shown, r"archive|wal_|binlog", summary, *steps, **more)

    def _unready(self) -> Iterator[Finding]:
        store = self.store
        if store.refusal == "starting":
            summary = f"{store.name} is starting or shutting down, and takes no requests yet ({clip(store.said, 160)})."
            shown = self.symptoms.clues.says(r"database system is|LOADING") or not self.symptoms.errors
            step = "Wait. A restart would only make it begin again."
            yield self._finding("unready", shown, "(?!)", summary, step, gets_grace=True, cure_words=())
