"""The journalled apply: the one way in which a fix reaches a service."""

import time

from mayday.rules.approval.gate import permits
from mayday.rules.fixes.fix import ROW, Restore, RestoreLines
from mayday.rules.health import Health
from mayday.rules.value import clip
from mayday.tools import commands
from mayday.tools.api.messages import Applied, Observed, Order
from mayday.tools.changes.operations import (
    changing,
    reload,
    renew_lease,
    revert_operation,
    revert_unattended,
    track_process,
)
from mayday.tools.monitor.patrols import FRESH_SECONDS, STILL_PATIENCE, observe
from mayday.tools.planning.plan import Refused, Stale, healthy_version, plan
from mayday.tools.planning.preview import examine
from mayday.tools.resources.files import writer
from mayday.tools.site import Site
from mayday.tools.snapshots.history import ORDER_LIFE, ActionRun, Operation, Write


def apply(site: Site, order: Order) -> Applied:
    """Confirms that the service still fails, journals the undo, and applies the fix. Asking twice applies once."""
    with site.lock:
        if known := site.journal.get(order.op):
            renew_lease(site, order.op)
            if known.applied and known.stage in ("applied", "soaking", "kept"):
                return known.applied.model_copy(update={"diff": known.diff})
            return Applied(outcome="stuck" if site.stuck else "lapsed", reason=site.stuck or "", diff=known.diff)
        revert_unattended(site, order.issued)
        if site.stuck:
            return Applied(outcome="stuck", reason=site.stuck)
        if site.closing or site.journal.open() or order.issued < time.time() - ORDER_LIFE:
            return Applied(outcome="lapsed", reason="a later operation has taken its place")
        mine, at, health = site.confirmed or (None, 0, None)
        spent = 0.0
        if health is None or mine != (order.op, site.epoch) or time.monotonic() > at + FRESH_SECONDS:
            confirmed = confirm(site, order)
            health, spent = confirmed.health, confirmed.seconds
        still = site.tracker.wait_until_still(site.service.quiet, 0)
        if health.healthy:
            return Applied(outcome="healthy", before=health, seconds=spent)
        if not still or order.state not in (None, site.tracker.look()[1]):
            return Applied(
                outcome="moved", reason=f"somebody changed {', '.join(site.tracker.recent[:3]) or 'the files'}"
            )
        try:
            operation = _journalled(site, order)
        except Refused as error:
            return Applied(
                outcome="moved" if isinstance(error, Stale) else "refused", reason=site.vault.redact(str(error))
            )
        except OSError as error:
            return Applied(outcome="refused", reason=f"the undo record cannot be written: {error.strerror}")
        with changing(site):
            result = _carry_out(site, operation, health)
        return _concluded(site, operation, result, health, spent)


def confirm(site: Site, order: Order) -> Observed:
    """Looks whether the service still fails. An apply that follows at once does not look again."""
    epoch = site.epoch
    if not order.state:
        site.tracker.wait_until_still(site.service.quiet, STILL_PATIENCE)
    began = time.monotonic()
    health = site.recent_failure(FRESH_SECONDS) or site.health()
    # A service can be as slow to notice that a fix is gone as that it came.
    if health.healthy and not site.journal.open():
        health = observe(site, "settled").health
    site.confirmed = ((order.op, epoch), time.monotonic(), health)
    return Observed(health=health, seconds=time.monotonic() - began)


def _journalled(site: Site, order: Order) -> Operation:
    now, state = site.tracker.look()
    writes = plan(site, order.fix, now)
    preview = examine(site, order.fix, now, writes)
    if order.result not in (None, preview.result):
        raise Stale("the fix would no longer do what was approved")
    if not permits(preview.gate.level, order.commit, order.approved):
        raise Refused(f"it is not approved, and {'; '.join(preview.gate.reasons)}")
    if preview.irreversible and not order.commit:
        raise Refused("an irreversible action cannot be trialled")
    if preview.irreversible and order.once and any(op.once == order.once and op.actions for op in site.journal.all()):
        raise Refused("this action has run already, and it cannot be undone")
    earlier = (run for op in site.journal.all() if op.incident == order.incident for run in op.actions)
    if {run.name for run in earlier if run.stage == "unknown"} & set(order.fix.actions):
        raise Refused("this action was cut short in this incident, and is not run again")
    operation = Operation(
        id=order.op,
        stage="applying",
        began=time.time(),
        incident=order.incident,
        fix=order.fix,
        commit=order.commit,
        once=order.once,
        effect=preview.effect,
        diff=preview.diff,
        root=str(site.root),
        state=state,
        writes=writes,
    )
    for part in order.fix.parts:
        if isinstance(part, Restore | RestoreLines) and part.source:
            operation.sources.setdefault(part.path, []).append(healthy_version(site, part.path, part.source))
    folders = {folder for write in writes if write.after for folder in (site.root / write.path).parents}
    operation.new_folders = sorted((str(folder) for folder in folders if not folder.exists()), reverse=True)
    opaque = {entry.digest for write in writes if (entry := write.before) and entry.kind == "opaque"}
    site.blobs.make_durable(operation.blobs - opaque)
    site.journal.save(operation)
    return operation


def _carry_out(site: Site, operation: Operation, before: Health) -> Applied:
    site.trial_marks = site.logs.marks(with_commands=True)
    with site.tracker.our_writes():
        for done, write in enumerate(operation.writes):
            try:
                writer.put(site, site.root, write)
            except OSError as error:
                operation.writes = operation.writes[: done + _may_be_torn(write, error)]
                if isinstance(error, writer.Conflict):
                    return Applied(outcome="moved", reason=str(error))
                return Applied(outcome="failed", reason=f"{write.path} cannot be written: {error.strerror or error}")
    began, reloads, failure = time.monotonic(), 0, None
    try:
        reloading = operation.fix.reloads and site.service.reload is not None
        if reloading:
            operation.reload_owed = bool(operation.writes)
            site.journal.save(operation)
        # A reload may need the process that an action starts. A running one is spared an action on refused files.
        if before.is_down:
            failure = _run_actions(site, operation)
        if reloading and not failure:
            reloads, failure = 1, reload(site, operation)
            failure = failure and f"the reload failed: {failure}"
        if not before.is_down:
            failure = failure or _run_actions(site, operation)
    except OSError as error:
        failure = f"the journal cannot be written: {error.strerror}"
    seconds = time.monotonic() - began
    return Applied(
        outcome="failed" if failure else "applied",
        reason=failure or "",
        reloads=reloads,
        actions=len(operation.actions),
        seconds=seconds,
    )


def _may_be_torn(write: Write, error: OSError) -> bool:
    """A row is written whole or not at all, and a conflict is found before the first byte changes."""
    return not write.path.startswith(ROW) and not isinstance(error, writer.Untouched)


def _run_actions(site: Site, operation: Operation) -> str | None:
    """Stops at the first that fails."""
    return next(filter(None, (_run_action(site, operation, name) for name in operation.fix.actions)), None)


def _run_action(site: Site, operation: Operation, name: str) -> str | None:
    action = site.service.action_named(name)
    assert action
    run = ActionRun(name=name, undo=action.undo, timeout=action.timeout)
    site.journal.save(operation.model_copy(update={"actions": [*operation.actions, run]}))
    operation.actions.append(run)
    finished = commands.run(action.command, site.root, action.timeout, track_process(site, operation))
    if finished.status is not None and finished.status >= 0:  # one that was killed may have done any part of its work
        run.stage = "ended"
    return finished.failure and clip(site.vault.redact(f"{name} failed: {finished.failure}"), 1500)


def _concluded(site: Site, operation: Operation, result: Applied, before: Health, spent: float) -> Applied:
    operation.process = None
    operation.applied = result.model_copy(update={"before": before, "seconds": result.seconds + spent})
    if any(run.stage == "running" and not run.undo for run in operation.actions):
        return Applied(outcome="stuck", reason=revert_operation(site, operation).stuck or "", diff=operation.diff)
    # What cannot be taken back needs no lease, and a restart must not forget that it ran.
    final = not operation.fix.parts or any(not run.undo for run in operation.actions)
    renew_lease(site, operation.id)
    site.journal.note(operation, "soaking" if final and result.outcome == "applied" else "applied")
    return operation.applied.model_copy(update={"diff": operation.diff})
