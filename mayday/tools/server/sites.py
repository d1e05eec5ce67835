"""The services of one mayday.toml, kept in step with the file."""

import logging
import os
import threading

from mayday.config import LiveConfig, Service
from mayday.rules.renewals import Renewals
from mayday.state import State
from mayday.tools.changes import operations
from mayday.tools.changes.changer import Changer
from mayday.tools.changes.shadow_copy import clear_away
from mayday.tools.resources.errors import Refused
from mayday.tools.server.waking import Waker
from mayday.tools.site import Site, stored_services
from mayday.tools.snapshots.blobs import create_store

LEASE_POLL_SECONDS = 0.25
log = logging.getLogger("mayday")


class Sites:
    def __init__(self, config: LiveConfig, state: State, writable: bool = True) -> None:
        self.config, self.state, self.writable = config, state, writable
        self._changers: dict[str, Changer] = {}
        self._lock, self._renewals = threading.Lock(), Renewals()
        self._reverting: set[str] = set()
        self.waker: Waker | None = None  # set it before the first call

    def get(self, name: str) -> Site:
        site = self.changer(name).site
        if not self.writable:
            site.generations.load()
        return site

    def changer(self, name: str) -> Changer:
        """A service that has left mayday.toml is still found, so that its trial can be reverted."""
        wanted = self.config.service_named(name)
        with self._lock:
            if name not in self._changers:
                if wanted and not self.writable:  # it must share its digests' key with a Mayday that starts later
                    create_store(self.state.private("services", name))
                site = Site(wanted or self._retired(name), self.state, self.config.path, self.writable)
                site.renewals = self._renewals
                site.triggers = self.waker.triggers_for(site) if self.waker else None
                self._changers[name] = Changer(site)
            changer = self._changers[name]
        site = changer.site
        is_edited = wanted is not site.service and wanted != site.service
        moved = wanted and (is_edited or os.path.realpath(wanted.root) != str(site.root))
        if wanted and moved and changer.lock.acquire(blocking=False):
            try:
                site.configure(wanted)
            finally:
                changer.lock.release()
        return changer

    def _retired(self, name: str) -> Service:
        if service := stored_services(self.state).get(name):
            return service
        known = ", ".join(service.name for service in self.config.current.service)
        raise Refused(f"there is no service named {name!r}; there are: {known}")

    def open_journals(self) -> None:
        for name in stored_services(self.state):
            clear_away(self.get(name))

    def enforce_leases(self, stop: threading.Event) -> None:
        """Runs until told to stop. Each revert has a thread, so that one slow reload holds up no other service."""
        known = None
        while True:
            if (config := self.config.current) is not known:
                known = config
                self._end_triggers_of_retired()
            for name, changer in list(self._changers.items()):
                has_work = changer.lapsed() or changer.due_retries() or changer.journal.unsaved or changer.is_untidy
                if has_work and name not in self._reverting:
                    self._reverting.add(name)
                    threading.Thread(target=self._revert_lapsed, args=[changer], daemon=True).start()
            if stop.wait(LEASE_POLL_SECONDS):
                return

    def _end_triggers_of_retired(self) -> None:
        for name, changer in list(self._changers.items()):
            if changer.site.triggers and not self.config.current.service_named(name):
                changer.site.triggers.close()

    def _revert_lapsed(self, changer: Changer) -> None:
        try:
            for line in operations.enforce_leases(changer).lines:
                log.info("%s (nobody was attending to it)", line)
            changer.journal.catch_up()
            if changer.is_untidy:
                changer.tidy()
        finally:
            self._reverting.discard(changer.site.service.name)

    def end_trials(self, patience: float) -> None:
        """Reverts the open trials at shutdown. A revert that does not finish in time is left to the journal."""
        threads = []
        for changer in list(self._changers.values()):
            changer.closing = True
            clear_away(changer.site)
            if changer.journal.open() or changer.journal.unsaved:
                threads.append(threading.Thread(target=self._revert_lapsed, args=[changer], daemon=True))
                threads[-1].start()
        for thread in threads:
            thread.join(patience / len(threads))
