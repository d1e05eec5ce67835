"""Patrols, and the survey with which each round of an incident begins. Neither changes the service."""

import time

from mayday.plain import one_line
from mayday.rules.confirming import Signs
from mayday.rules.health import Health
from mayday.tools.api.messages import Patrol, Survey
from mayday.tools.monitor.settling import observe
from mayday.tools.monitor.signs import signs_of
from mayday.tools.monitor.triggers.following import follow
from mayday.tools.probes import learning, lifecycle
from mayday.tools.probes.host import outlook
from mayday.tools.secrecy.unwatched import learn_unwatched_secrets
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import differing

STILL_PATIENCE = 20
FRESH_SECONDS = 1.0


def patrol(site: Site, pings: dict[str, float] | None = None, early: bool = False, confirming: bool = False) -> Patrol:
    """Runs the checks, and records a healthy state as a generation.

    An `early` patrol, which a trigger has started, records none: the service may not have read a change yet.
    """
    monitor, history = site.monitor, site.history
    monitor.pings.update(pings or {})
    epoch = history.epoch
    if history.is_changing:
        return Patrol()
    with_commands = monitor.failure_log.wants_commands and monitor.failing_since is None and not early
    marks = monitor.logs.marks(with_commands)
    health = monitor.health()
    if history.is_changing or epoch != history.epoch:
        return Patrol()
    problem = site.tracker.problem
    may_record = health.healthy and not early and not history.open() and not site.tracker.is_blind
    recorded = may_record and _record(site, health, epoch)
    if recorded:
        monitor.failure_log.start_at(marks, with_commands)
        monitor.healthy_at = health.at
        learning.learn(site)
    if site.triggers:
        follow(site, site.triggers, health, is_regular=not early)
    places = {one_line(name): one_line(real) for name, real in site.resources.files.tree.places.items()}
    return Patrol(
        health=health,
        recorded=recorded,
        stuck=history.stuck,
        problem=problem,
        warnings=outlook.warnings(site) if recorded else None,
        places=places,
        signs=signs_of(site, health) if confirming and not health.healthy else Signs(),
    )


def _record(site: Site, health: Health, epoch: int) -> bool:
    newest = site.generations.newest_first[:1]
    if newest and not differing(newest[0].entries, site.tracker.latest) and newest[0].unread == site.tracker.unread:
        return True
    entries, state = site.tracker.look()
    if state != health.state or epoch != site.history.epoch:  # the checks did not see these files
        return False
    try:
        site.generations.record(entries, site.resources.files.tree.folders(), site.tracker.unread, health.at)
    except OSError:
        return False
    return True


def survey(site: Site) -> Survey:
    """Waits until the files stand still, and looks at the service."""
    monitor, tracker = site.monitor, site.tracker
    learn_unwatched_secrets(site.vault, site.service, site.config_path)
    still = tracker.wait_until_still(site.service.quiet, STILL_PATIENCE)
    began = time.monotonic()
    health = monitor.recent_failure(FRESH_SECONDS + site.service.quiet) or monitor.health()
    if lifecycle.is_starting(site, health):  # such as after the reload of a revert
        health = observe(site, "passing").health
    seconds = time.monotonic() - began
    return Survey(
        health=health,
        errors=tuple(text for _, text, _ in monitor.errors_since_healthy(health.state, 5)),
        changed=next((len(paths) for old in site.generations.newest_first if (paths := tracker.changes_since(old))), 0),
        restless=() if still else tuple(tracker.recent[:5]),
        stuck=site.history.stuck,
        seconds=seconds,
    )
