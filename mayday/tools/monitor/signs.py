"""What a failed patrol can see beyond the checks. It decides how long the failure must last to open an incident."""

import time
from typing import Literal

from mayday.rules.confirming import Signs
from mayday.rules.diagnosis.symptoms import crash_among
from mayday.rules.health import Health
from mayday.tools.probes import lifecycle, processes
from mayday.tools.site import Site


def signs_of(site: Site, health: Health) -> Signs:
    tracker, newest = site.tracker, site.generations.newest_first[:1]
    return Signs(
        process=_process(site, health),
        changed=bool(newest and tracker.changes_since(newest[0])),
        still_in=tracker.until_still(site.service.quiet),
    )


def _process(site: Site, health: Health) -> Literal["dead", "frozen", "restarting"] | None:
    if lifecycle.frozen_process(site, health):
        return "frozen"
    if lifecycle.is_starting(site, health):
        return "restarting"
    if lifecycle.is_gone(site, health):
        return "dead" if _is_dead(site, health) else "restarting"
    return None


def _is_dead(site: Site, health: Health) -> bool:
    death = site.triggers.exits.death if site.triggers else None
    if death is None or time.monotonic() < death.certain_at:
        return False
    has_successor = any(processes.started_since(site, death.at))
    # The ports are read last, because a new process may have opened them since the checks ran.
    return (not has_successor or bool(crash_among(site.monitor.last_words(health.state)))) and lifecycle.has_closed(
        site
    )
