"""The datastore probe, as a finder and as the `datastore_inspect` tool."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from mayday.rules.datastores.findings import Examination
from mayday.rules.datastores.state import Datastore, Datastores
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.endpoints import product_named
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.tools.probes.datastores import stores
from mayday.tools.probes.datastores.stores import Target
from mayday.tools.resources.host import plans
from mayday.tools.resources.host.sessions import EndSessions
from mayday.tools.site import Site

SHOWN_SESSIONS = 15


def _looks(site: Site, targets: list[Target]) -> list[Datastore]:
    with ThreadPoolExecutor(stores.MOST_STORES) as pool:
        return list(pool.map(stores.look, [site] * len(targets), targets))


def find(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    blamed = product_named(symptoms.clues.text)
    targets = [each for each in stores.targets(site) if not each.is_assumed or (blamed and blamed.name == each.product)]
    for target, store in zip(targets, _looks(site, targets), strict=True):
        is_exact = bool(target.login and target.login.is_exact)
        examination = Examination(store, symptoms, target.is_own, stores.is_disk_full(store.folder), is_exact)
        for finding, sessions, reason in examination.found():
            fix = plans.offer(site, EndSessions.of(store, sessions, reason)) if sessions else None
            yield finding.model_copy(update={"fix": fix})


def datastore_inspect(site: Site) -> Datastores:
    """The service's PostgreSQL, MySQL and Redis servers: logins, connections, locks, memory, and the log on disk."""
    shown = []
    for store in _looks(site, [each for each in stores.targets(site) if not each.is_assumed]):
        holders = {holder for each in store.sessions for holder in each.blocked_by}
        sessions = sorted(store.sessions, key=lambda each: (each.id not in holders, not each.waits, -each.seconds))
        shown.append(store.model_copy(update={"sessions": tuple(sessions[:SHOWN_SESSIONS])}).model_dump(mode="json"))
    return Datastores(datastores=site.vault.redact_all(shown))
