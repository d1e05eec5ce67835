"""The journalled apply: the one way in which a fix reaches a service."""

import time

from mayday.rules.approval.gate import permits
from mayday.rules.fixes.fix import Restore, RestoreLines
from mayday.rules.health import Health
from mayday.rules.value import clip
from mayday.tools import commands
from mayday.tools.api.messages import Applied, Observed, Order
from mayday.tools.changes import remedying
from mayday.tools.changes.changer import Changer
from mayday.tools.changes.journal import ORDER_LIFE
from mayday.tools.changes.operations import revert_operation, revert_unattended
from mayday.tools.monitor.patrols import FRESH_SECONDS, STILL_PATIENCE
from mayday.tools.monitor.settling import observe
from mayday.tools.planning.plan import plan
from mayday.tools.planning.preview import examine
from mayday.tools.probes.lifecycle import is_starting
from mayday.tools.probes.systemd import units
from mayday.tools.resources.errors import Refused, Stale, Untouched, WriteConflict
from mayday.tools.resources.host import plans
from mayday.tools.snapshots.history import ActionRun, Operation

CONFIRMED_SECONDS = 0.5  # an older sight of the failure is repeated before the write


def apply(changer: Changer, order: Order) -> Applied:
    """Confirms that the service still fails, journals the undo, and applies the fix. Asking twice applies once."""
    site = changer.site
    with changer.lock:
        if known := changer.journal.get(order.op):
            changer.renew_lease(order.op)
            if known.applied and known.stage in ("applied", "soaking", "kept"):
                return known.applied.model_copy(update={"diff": known.diff})
            return Applied(
                outcome="stuck" if site.history.stuck else "lapsed", reason=site.history.stuck or "", diff=known.diff
            )
        revert_unattended(changer, order.issued)
        if site.history.stuck:
            return Applied(outcome="stuck", reason=site.history.stuck)
        if changer.closing or changer.journal.open() or order.issued < time.time() - ORDER_LIFE:
            return Applied(outcome="lapsed", reason="a later operation has taken its place")
        mine, at, health = changer.confirmed or (None, 0, None)
        spent = 0.0
        if health is None or mine != (order.op, site.history.epoch) or time.monotonic() > at + CONFIRMED_SECONDS:
            confirmed = confirm(changer, order)
            health, spent = confirmed.health, confirmed.seconds
        still = site.tracker.wait_until_still(site.service.quiet, 0)
        if health.healthy:
            return Applied(outcome="healthy", before=health, seconds=spent)
        if not still or order.state not in (None, site.tracker.look()[1]):
            return Applied(
                outcome="moved", reason=f"somebody changed {', '.join(site.tracker.recent[:3]) or 'the files'}"
            )
        try:
            operation = _journalled(changer, order)
        except Refused as error:
            return Applied(
                outcome="moved" if isinstance(error, Stale) else "refused", reason=site.vault.redact(str(error))
            )
        except OSError as error:
            return Applied(
                outcome="refused", failure="write", reason=f"the undo record cannot be written: {error.strerror}"
            )
        with changer.changing():
            result = _carry_out(changer, operation, health)
        changer.applied_at = {operation.id: time.monotonic()}
        return _concluded(changer, operation, result, health, spent)


def confirm(changer: Changer, order: Order) -> Observed:
    """Looks whether the service still fails. An apply that follows at once does not look again."""
    site = changer.site
    epoch = site.history.epoch
    if not order.state:
        site.tracker.wait_until_still(site.service.quiet, STILL_PATIENCE)
    began = time.monotonic()
    health = site.monitor.recent_failure(FRESH_SECONDS) or site.health()
    if is_starting(site, health):  # somebody has restarted it, or the last revert has
        health = observe(site, "passing").health
    # A service can be as slow to notice that a fix is gone as that it came.
    if health.healthy and not changer.journal.open():
        health = observe(site, "settled").health
    changer.confirmed = ((order.op, epoch), time.monotonic(), health)
    return Observed(health=health, seconds=time.monotonic() - began)


def _journalled(changer: Changer, order: Order) -> Operation:
    site = changer.site
    now, state = site.tracker.look()
    writes = plan(site, order.fix, now)
    preview = examine(site, order.fix, now, writes)
    if order.result not in (None, preview.result):
        raise Stale("the fix would no longer do what was approved")
    if not permits(preview.gate.level, order.commit, order.approved):
        raise Refused(f"it is not approved, and {'; '.join(preview.gate.reasons)}")
    if preview.irreversible and not order.commit:
        raise Refused("an irreversible action cannot be trialled")
    if (
        preview.irreversible
        and order.once
        and any(op.once == order.once and (op.actions or op.lasting) for op in changer.journal.all())
    ):
        raise Refused("this action has run already, and it cannot be undone")
    earlier = (run for op in changer.journal.all() if op.incident == order.incident for run in op.actions)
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
        remedies=remedying.records(plans.of(site, order.fix)),
    )
    for part in order.fix.parts:
        if isinstance(part, Restore | RestoreLines) and part.source:
            operation.sources.setdefault(part.path, []).append(
                site.resources.driver(part.path).context.healthy_version(part.path, part.source)
            )
    files = (site.root / write.path for write in writes if write.after and site.resources.is_file(write.path))
    folders = {folder for file in files for folder in file.parents}
    operation.new_folders = sorted((str(folder) for folder in folders if not folder.exists()), reverse=True)
    opaque = {entry.digest for write in writes if (entry := write.before) and entry.kind == "opaque"}
    site.blobs.make_durable(operation.blobs - opaque)
    changer.journal.save(operation)
    return operation


def _carry_out(changer: Changer, operation: Operation, before: Health) -> Applied:
    changer.trial_marks = changer.site.monitor.logs.marks(with_commands=True)
    if operation.writes:
        changer.site.monitor.failure_log.suspend(changer.site.monitor.logs)
    changer.begin_metering(before)
    if unremedied := remedying.carry_out(changer, operation):  # first, because a write may need the space
        operation.writes = []
        return unremedied
    if unwritten := _write(changer, operation):
        return unwritten
    began = time.monotonic()
    try:
        result = _take_effect(changer, operation, before)
    except OSError as error:
        result = Applied(outcome="failed", failure="write", reason=f"the journal cannot be written: {error.strerror}")
    lasting = tuple(run.name for run in operation.actions if not run.undo)
    return result.model_copy(
        update={"actions": len(operation.actions), "irreversible_actions": lasting, "seconds": time.monotonic() - began}
    )


def _write(changer: Changer, operation: Operation) -> Applied | None:
    """Returns None if every write was made. After a failure, the operation keeps only the writes that need undoing."""
    with changer.site.tracker.our_writes():
        for done, write in enumerate(operation.writes):
            driver = changer.site.resources.driver_of(write)
            try:
                driver.secure_revert(write)
                driver.put(write)
            except OSError as error:
                if isinstance(error, Untouched):
                    driver.release_revert(write)
                operation.writes = operation.writes[: done + (not isinstance(error, Untouched))]
                if isinstance(error, WriteConflict):
                    return Applied(outcome="moved", reason=str(error))
                reason = f"{write.path} cannot be written: {error.strerror or error}"
                return Applied(outcome="failed", failure="write", reason=reason)
    return None


def _take_effect(changer: Changer, operation: Operation, before: Health) -> Applied:
    needed = changer.site.resources.need_reload(operation.fix) or remedying.reloads_at_once(changer, operation, before)
    reloads = int(needed and changer.site.service.reload is not None)
    if reloads:
        remedying.note_reload(changer, operation)
    # A reload may need the process that an action starts. A running one is spared an action on refused files.
    if before.is_down and (failure := _run_actions(changer, operation)):
        return Applied(outcome="failed", failure="action", reason=failure)
    if reloads and (failure := changer.reload(operation)):
        return Applied(outcome="failed", failure="reload", reason=f"the reload failed: {failure}", reloads=1)
    if not before.is_down and (failure := _run_actions(changer, operation)):
        return Applied(outcome="failed", failure="action", reason=failure, reloads=reloads)
    return Applied(outcome="applied", reloads=reloads)


def _run_actions(changer: Changer, operation: Operation) -> str | None:
    """Stops at the first that fails."""
    return next(filter(None, (_run_action(changer, operation, name) for name in operation.fix.actions)), None)


def _run_action(changer: Changer, operation: Operation, name: str) -> str | None:
    site = changer.site
    action = site.service.action_named(name)
    assert action
    run = ActionRun(name=name, undo=action.undo, timeout=action.timeout)
    changer.journal.save(operation.model_copy(update={"actions": [*operation.actions, run]}))
    operation.actions.append(run)
    finished = commands.run(
        units.prepared(site, action.command), site.root, action.timeout, changer.track_process(operation)
    )
    if finished.status is not None and finished.status >= 0:  # one that was killed may have done any part of its work
        run.stage = "ended"
    return finished.failure and clip(site.vault.redact(f"{name} failed: {finished.failure}"), 1500)


def _concluded(changer: Changer, operation: Operation, result: Applied, before: Health, spent: float) -> Applied:
    operation.process = None
    operation.applied = result.model_copy(update={"before": before, "seconds": result.seconds + spent})
    if any(run.stage == "running" and not run.undo for run in operation.actions):
        return Applied(outcome="stuck", reason=revert_operation(changer, operation).stuck or "", diff=operation.diff)
    # What cannot be taken back needs no lease, and a restart must not forget that it ran.
    final = not operation.fix.parts or bool(operation.lasting)
    changer.renew_lease(operation.id)
    changer.journal.note(operation, "soaking" if final and result.outcome == "applied" else "applied")
    return operation.applied.model_copy(update={"diff": operation.diff})
