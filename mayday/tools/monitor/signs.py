"""What a failed patrol can see beyond the checks. It decides how long the failure must last to open an incident."""

import time
from typing import Literal

from mayday.rules.confirming import Signs
from mayday.rules.health import Health
from mayday.rules.triggers import RESTART_GAP
from mayday.tools.probes import lifecycle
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
    died_at = site.triggers.exits.died_at if site.triggers else None
    has_died = died_at is not None and time.monotonic() >= died_at + RESTART_GAP
    if lifecycle.is_starting(site, health):
        return "restarting"
    if lifecycle.is_gone(site, health):
        # The ports are read last, because a new process may have opened them since the checks ran.
        return "dead" if has_died and lifecycle.has_closed(site) else "restarting"
    return None
