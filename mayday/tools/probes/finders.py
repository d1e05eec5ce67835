"""Every probe that takes part in a diagnosis."""

import logging
import time
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import ThreadPoolExecutor, wait

from mayday.delivery.drift import find_repeats
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.edits import edit_findings, place_findings
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.tools.probes import dependencies, lifecycle, sockets
from mayday.tools.probes.datastores import finding as datastores
from mayday.tools.probes.deploys import probe as deploys
from mayday.tools.probes.host import (
    access,
    disk,
    file_locks,
    folders,
    leftovers,
    limits,
    port,
    tls,
)
from mayday.tools.probes.systemd import finding as systemd
from mayday.tools.site import Site

Finder = Callable[[Site, Symptoms], Iterable[Finding]]

# They run side by side, and only read. Their texts are redacted here.
FINDERS: dict[str, Finder] = {
    "edits": lambda site, symptoms: edit_findings(symptoms, site.area),
    "errors": lambda site, symptoms: place_findings(symptoms, site.resources.files.tree.areas),
    "deploys": deploys.find,
    "repeats": find_repeats,
    "process": lifecycle.find,
    "dependencies": dependencies.find,
    "datastores": datastores.find,
    "disk": disk.find,
    "access": access.find,
    "folders": folders.find,
    "port": port.find,
    "limits": limits.find,
    "leftovers": leftovers.find,
    "locks": file_locks.find,
    "tls": tls.find,
    "systemd": systemd.find,
}
CONNECTING = ("dependencies", "datastores", "tls")  # the finders that open connections
PATIENCE = 3  # seconds for all finders, so that people hear within five
log = logging.getLogger("mayday")


def find(site: Site, symptoms: Symptoms, only: Collection[str] = ()) -> list[Finding]:
    """A probe that fails or hangs costs only its own findings, and the diagnosis says so."""
    pool = ThreadPoolExecutor(len(FINDERS), thread_name_prefix="probe")
    wanted, began = only or FINDERS, time.monotonic()
    running = {name: pool.submit(_listed, FINDERS[name], site, symptoms, began) for name in FINDERS if name in wanted}
    wait(running.values(), PATIENCE)
    pool.shutdown(wait=False)
    findings = []
    for name, future in running.items():
        if not future.done():
            findings.append(_unprobed(name, f"did not finish within {PATIENCE} s"))
        elif error := future.exception():
            log.error("the %s probe failed", name, exc_info=error)
            findings.append(_unprobed(name, f"failed with {type(error).__name__}"))
        else:
            findings += future.result()
    return [_redacted(site, finding) for finding in findings]


def _redacted(site: Site, finding: Finding) -> Finding:
    """A fix holds no secret, and its digests must stay as they are."""
    shown = site.vault.redact_all(finding.model_dump(mode="json", exclude={"fix"}))
    return Finding.model_validate(shown).model_copy(update={"fix": finding.fix})


def _listed(finder: Finder, site: Site, symptoms: Symptoms, began: float) -> list[Finding]:
    with sockets.shared_since(began):
        return list(finder(site, symptoms))


def _unprobed(name: str, why: str) -> Finding:
    return Finding(layer="unknown", kind="unprobed", certainty=0, subject=name, summary=f"The {name} probe {why}.")
