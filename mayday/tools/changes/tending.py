"""Checks a service while a fix is in place, and keeps that fix's operation going meanwhile."""

import time

from mayday.rules.health import Health
from mayday.tools.api.messages import Observed, Until
from mayday.tools.changes import remedying
from mayday.tools.changes.changer import Changer
from mayday.tools.monitor.settling import settle


def tend_operation(changer: Changer, op: str, until: Until) -> Observed:
    """Runs the checks and renews the lease. It may reload once after an action, and starts the soak of a commit."""
    site = changer.site

    def look() -> Health:
        changer.renew_lease(op)
        return site.monitor.health()

    def only_the_reload_fails(health: Health) -> bool:
        return until == "passing" and [check.symptom for check in health.failing] == ["reload"]

    observed = settle(site, until, look, ends_early=only_the_reload_fails)
    if only_the_reload_fails(observed.health):
        _reload_after_action(changer, op)
        observed = settle(site, until, look)
    elif until == "passing" and not observed.health.healthy and _reload_after_remedy(changer, op):
        observed = settle(site, until, look)
    health = observed.health
    if health.healthy and op in changer.applied_at:
        changer.healed_after = {op: time.monotonic() - changer.applied_at.pop(op)}
    errors = [] if health.healthy else site.monitor.errors_since(changer.trial_marks, health.state, 2)
    update = {"in_place": _note_health(changer, op, health), "errors": tuple(text for _, text, _ in errors)}
    operation = changer.journal.get(op)
    soaking = operation is not None and operation.stage == "soaking" and health.healthy
    return observed.model_copy(update=update | {"harm_seconds": changer.end_metering() if soaking else 0})


def _reload_after_action(changer: Changer, op: str) -> None:
    """The reload may have failed only because the process hung, which an action has now mended."""
    with changer.lock:
        operation = changer.journal.get(op)
        if operation and operation.is_in_place and not changer.site.resources.need_reload(operation.fix):
            with changer.changing():
                remedying.note_reload(changer, operation)
                changer.reload(operation)


def _reload_after_remedy(changer: Changer, op: str) -> bool:
    """Some programs try again only when they start. Returns whether the reload ran."""
    with changer.lock:
        operation = changer.journal.get(op)
        if not operation or not operation.is_in_place or operation.reloaded or not changer.site.service.reload:
            return False
        if all(run.reload == "never" for run in operation.remedies):
            return False
        with changer.changing():
            remedying.note_reload(changer, operation)
            changer.reload(operation)
        changer.renew_lease(op)
        return True


def _note_health(changer: Changer, op: str, health: Health) -> bool:
    """Returns whether the fix stood while the checks ran."""
    site, operation = changer.site, changer.journal.get(op)
    if operation is None or not operation.is_in_place:
        return False
    now = site.tracker.latest
    in_place = all(site.resources.driver_of(w).still_stands(w, now.get(w.path)) for w in operation.writes)
    operation.healed = in_place and health.healthy and not health.untested
    if operation.commit and operation.stage == "applied" and operation.healed:
        with changer.lock:  # a proven fix stays through its soak, even if nobody is there to watch it
            if operation.stage != "applied":
                return False
            changer.journal.note(operation, "soaking")
    return in_place
