"""Every probe that learns from a healthy service."""

import logging
import time
from collections.abc import Callable

from pydantic import BaseModel

from mayday.tools.probes import dependencies, processes, sockets
from mayday.tools.probes.datastores import stores
from mayday.tools.probes.deploys import probe as deploys
from mayday.tools.probes.host import disk, family, layout, limits, outlook
from mayday.tools.probes.systemd import units
from mayday.tools.site import Site

# They run in this order after a healthy patrol, and keep what they learn in `site.baselines`. Each must be cheap.
LEARNERS: dict[str, Callable[[Site], None]] = {
    "processes": processes.learn,
    "deploys": deploys.learn,
    "dependencies": dependencies.learn,
    "datastores": stores.learn,
    "family": family.learn,
    "layout": layout.learn,
    "disk": disk.learn,
    "outlook": outlook.learn,
    "limits": limits.learn,
    "systemd": units.learn,
}
log = logging.getLogger("mayday")


def _drafted(site: Site) -> dict[str, BaseModel]:
    with site.baselines.drafting() as draft:
        for probe, learner in LEARNERS.items():
            try:
                learner(site)
            except Exception:  # a probe's bug must not stop the patrols
                log.exception("the %s probe could not learn its baseline", probe)
    return draft


def _met_a_restart(site: Site) -> bool:
    try:
        return family.was_replaced(site)
    except Exception:  # a probe's bug must not stop the patrols
        log.exception("the family probe could not tell whether the service has restarted")
        return False


def learn(site: Site) -> None:
    """Renews the baselines when their turn has come, and at once after a new generation, a change or a failure."""
    state = (site.generations.newest_first[0].number, site.history.epoch, site.monitor.failures_seen)
    learned_state, learned_at = site.baselines.learned
    now, name = time.monotonic(), site.service.name
    if state == learned_state and not site.renewals.is_due(name, now - learned_at):
        return
    site.baselines.learned, began = (state, now), time.thread_time()
    with sockets.shared_since(now):
        draft = _drafted(site)
        # In the middle of a restart, the deployer would pass for the service. Only one renewal in a row is put off,
        # because some services start a new process after every request.
        site.baselines.was_put_off = not site.baselines.was_put_off and _met_a_restart(site)
    if site.baselines.was_put_off:
        site.baselines.learned = (None, 0)
        return
    for key, baseline in draft.items():
        site.baselines.put(key, baseline)
    site.renewals.note(name, time.thread_time() - began)
