"""Runs the checks again and again after a change, until they pass or the service has had its time."""

import time
from collections.abc import Callable

from mayday.rules.diagnosis.symptoms import crash_among
from mayday.rules.health import Health
from mayday.tools.api.messages import Observed, Until
from mayday.tools.monitor.logs import Marks
from mayday.tools.probes import lifecycle
from mayday.tools.site import Site

POLL_SECONDS = 0.05
SLOW_POLL_SECONDS = 0.25


def observe(site: Site, until: Until) -> Observed:
    """Runs the checks once, until they pass, or until `settle` is over."""
    return settle(site, until, site.monitor.health)


def settle(
    site: Site,
    until: Until,
    look: Callable[[], Health],
    ends_early: Callable[[Health], bool] = lambda _: False,
    look_after: float = 0,
) -> Observed:
    """`look_after` adds one look, so many seconds in, to a wait for `settled`."""
    began, marks = time.monotonic(), site.monitor.logs.marks(with_commands=until != "once")
    deadline, slow_start = began + site.service.settle, False
    while True:
        health, now = look(), time.monotonic()
        if slow_start and not health.is_unanswered:
            lifecycle.note_start(site, now - began)
            slow_start = False
        left = deadline - now
        if left <= 0 and until != "once":
            if _log_has_yet_to_tell(site, health, until == "passing", -left):
                left = SLOW_POLL_SECONDS
            elif _is_still_starting(site, health, marks, now - began):
                left, slow_start = SLOW_POLL_SECONDS, True
            elif slow_start:  # it may have opened its port just after this look
                left, slow_start = SLOW_POLL_SECONDS, False
        passes = until == "passing" and health.healthy and not health.untested
        refused = until == "settled" and site.monitor.reloads.refusal(health.state)
        if until == "once" or left <= 0 or passes or refused or ends_early(health):
            return Observed(health=health, seconds=time.monotonic() - began)
        if now < began + look_after:
            left = min(left, began + look_after - now)
        time.sleep(min(left, POLL_SECONDS) if until == "passing" and now < deadline else left)


def _is_still_starting(site: Site, health: Health, marks: Marks, waited: float) -> bool:
    """A start that Mayday can see gets twice `grace`. One that it cannot see gets as long as the latest ones took."""
    usual = lifecycle.usual_start(site)
    if not health.is_unanswered or waited >= lifecycle.longest_start(site):
        return False
    if lifecycle.is_gone(site, health) and crash_among(site.monitor.errors_since(marks, health.state, 8)):
        return False
    return bool(lifecycle.starting_process(site, health)) or (waited < usual and lifecycle.is_gone(site, health))


def _log_has_yet_to_tell(site: Site, health: Health, with_fix: bool, since_settled: float) -> bool:
    """A log check takes its whole `max_age` to show that a line has stopped, and may take it to show its return."""
    ages = {c.log or c.name: c.max_age or 0 for c in site.service.check if c.reads_logs and not c.advisory}
    if not with_fix:
        return health.healthy and since_settled < max(ages.values(), default=0)
    only_logs = {check.symptom for check in health.failing} == {"log"}
    return only_logs and all(site.monitor.logs.matched_at(pattern) < time.time() - since_settled for pattern in ages)
