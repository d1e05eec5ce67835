"""Patrols, and the looks that an incident takes."""

import contextlib
import time
from typing import Literal

from mayday.rules.health import Health
from mayday.tools.api.messages import Observed, Patrol, Survey
from mayday.tools.changes.operations import changing, reload, renew_lease, revert_unattended
from mayday.tools.monitor.logs import Marks
from mayday.tools.resources.files.writer import still_stands
from mayday.tools.site import Site
from mayday.tools.snapshots.generations import differing

POLL_SECONDS = 0.05
LOG_POLL_SECONDS = 0.25
STILL_PATIENCE = 20
FRESH_SECONDS = 1.0
TIDY_SECONDS = 600


def _changing(site: Site) -> bool:
    return any(operation.is_under_way for operation in site.journal.open())


def patrol(site: Site, pings: dict[str, float] | None = None) -> Patrol:
    """Runs the checks, and records a healthy state as a generation."""
    site.pings.update(pings or {})
    epoch = site.epoch
    if _changing(site):
        return Patrol()
    marks = site.logs.marks()
    health = site.health()
    if _changing(site) or epoch != site.epoch:
        return Patrol()
    problem = site.tracker.problem
    recorded = health.healthy and not site.journal.open() and not problem and _record(site, health, epoch)
    if recorded:
        site.healthy_marks = marks
    if not site.journal.open() and time.time() - site.tidied_at > TIDY_SECONDS:
        with contextlib.suppress(OSError):
            site.tidy()
    return Patrol(health=health, recorded=recorded, stuck=site.stuck, problem=problem)


def _record(site: Site, health: Health, epoch: int) -> bool:
    newest = site.generations.newest_first[:1]
    if newest and not differing(newest[0].entries, site.tracker.latest):
        return True
    with site.lock:
        entries, state = site.tracker.look()
        if state != health.state or epoch != site.epoch:  # the checks did not see these files
            return False
        try:
            site.generations.record(entries, site.tracker.files.folders(), health.at)
            site.tidy()
        except OSError:
            return False
    return True


def errors_since(site: Site, marks: Marks, state: str, limit: int) -> list[tuple[str, str, int]]:
    refusal = site.reloader.refusal(state)
    return ([("reload", refusal, 1)] if refusal else []) + site.logs.errors(marks, limit)


def survey(site: Site, issued: float) -> Survey:
    """Reverts what an earlier run left open, waits until the files stand still, and looks at the service."""
    revert_unattended(site, issued)
    site.learn_unwatched_secrets()
    still = site.tracker.wait_until_still(site.service.quiet, STILL_PATIENCE)
    began = time.monotonic()
    health = site.recent_failure(FRESH_SECONDS + site.service.quiet) or site.health()
    now, seconds = site.tracker.latest, time.monotonic() - began
    return Survey(
        health=health,
        errors=tuple(text for _, text, _ in errors_since(site, site.healthy_marks, health.state, 5)),
        changed=next(
            (len(paths) for old in site.generations.newest_first if (paths := differing(old.entries, now))), 0
        ),
        restless=() if still else tuple(site.tracker.recent[:5]),
        stuck=site.stuck,
        seconds=seconds,
    )


def _reload_after_action(site: Site, op: str) -> bool:
    """The reload may have failed only because the process hung, which an action has now mended."""
    with site.lock:
        operation = site.journal.get(op)
        if not operation or operation.stage not in ("applied", "soaking") or operation.fix.reloads:
            return False
        with changing(site):
            reload(site, operation)
        return True


def _log_has_yet_to_tell(site: Site, health: Health, with_fix: bool, since_settled: float) -> bool:
    """A log check takes its whole `max_age` to show that a line has stopped, and may take it to show its return."""
    ages = {check.log: check.max_age or 0 for check in site.service.check if check.log and not check.advisory}
    if not with_fix:
        return health.healthy and since_settled < max(ages.values(), default=0)
    only_logs = {check.symptom for check in health.failing} == {"log"}
    return only_logs and all(site.logs.matched_at(pattern) < time.time() - since_settled for pattern in ages)


def observe(site: Site, until: Literal["once", "passing", "settled"], op: str | None = None) -> Observed:
    """Runs the checks once, until they pass, or until `settle` is over. With `op`, it renews that operation's lease."""
    began, asked_again = time.monotonic(), until != "passing"
    while True:
        renew_lease(site, op)
        health = site.health()
        if op and not asked_again and [check.symptom for check in health.failing] == ["reload"]:
            asked_again = True
            if _reload_after_action(site, op):
                began = time.monotonic()
                continue
        left = began + site.service.settle - time.monotonic()
        if left <= 0 and until != "once" and _log_has_yet_to_tell(site, health, until == "passing", -left):
            left = LOG_POLL_SECONDS
        refused = site.reloader.refusal(health.state) and until == "settled"
        if until == "once" or left <= 0 or refused or (until == "passing" and health.healthy):
            break
        time.sleep(min(left, POLL_SECONDS if until == "passing" else left))
    seconds = time.monotonic() - began
    if op is None:
        return Observed(health=health, seconds=seconds)
    operation = site.journal.get(op)
    in_place = operation is not None and operation.stage in ("applied", "soaking")
    if operation and in_place:
        in_place = all(still_stands(site, write) for write in operation.writes)
        operation.healed = in_place and health.healthy
        if operation.commit and operation.stage == "applied" and health.healthy:
            with site.lock:  # a proven fix stays through its soak, even if nobody is there to watch it
                if in_place := in_place and operation.stage == "applied":
                    site.journal.note(operation, "soaking")
    errors = [] if health.healthy else errors_since(site, site.trial_marks, health.state, 2)
    return Observed(health=health, in_place=in_place, errors=tuple(text for _, text, _ in errors), seconds=seconds)
