"""What becomes of an applied fix: it is reverted, on request or when its lease runs out, or it is kept."""

import contextlib
import os
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from mayday.rules.value import clip
from mayday.tools import commands
from mayday.tools.api.messages import Kept, Reverted, Undone
from mayday.tools.changes import remedying
from mayday.tools.changes.changer import Changer
from mayday.tools.monitor.logs import Marks
from mayday.tools.planning import render
from mayday.tools.snapshots.entry import Snapshot, differing
from mayday.tools.snapshots.history import Operation


def revert(changer: Changer, op: str) -> Reverted:
    """Takes an operation back, however far it got. One that has not begun can never begin after this."""
    with changer.lock:
        operation = changer.journal.get(op)
        if operation is None:
            changer.journal.note(Operation(id=op, stage="reverted", began=time.time()))
            return Reverted(stuck=changer.site.history.stuck)
        if operation.is_open and operation.stage != "stuck":
            return revert_operation(changer, operation)
        return operation.reverted or Reverted()


def revert_operation(changer: Changer, operation: Operation) -> Reverted:
    site = changer.site
    failed_write = operation.applied is not None and operation.applied.outcome == "failed"
    interrupted = operation.stage in ("applying", "reverting", "stuck") or failed_write
    has_failed_before = operation.stage == "stuck"
    with changer.changing():
        changer.journal.note(operation, "reverting")
        began = time.monotonic()
        if operation.process:
            commands.outwait(
                *operation.process, max([site.service.reload_timeout, *(r.timeout for r in operation.actions)])
            )
        problems = list(_undo_actions(changer, operation))
        writing = time.monotonic()
        edited, failed = _take_back_writes(changer, operation, interrupted)
        unwritten = [*failed.values(), *remedying.take_back(changer, operation)]
        # An `undo` or a reload that has failed may do harm each time that it runs, so those wait for a person.
        harmless = all(site.resources.driver(path).retries_revert for path in failed)
        operation.retries_revert = bool(unwritten) and harmless and not problems
        if unwritten:
            changer.put_off_retry(has_failed_before)
            then = ". Mayday keeps trying; to try at once," if operation.retries_revert else ", then"
            unwritten.append(f"Put that right{then} run: {changer.recovery}")
        began += time.monotonic() - writing
        reloads = int(operation.reload_owed and not unwritten and site.service.reload is not None)
        problems += unwritten or (list(_reload_restored(changer, operation)) if reloads else [])
        operation.process = None
        site.monitor.failure_log.resume(site.monitor.logs)
        operation.reverted = Reverted(
            wrote=operation.is_undoable,
            stuck=site.vault.redact(" ".join(problems)) or None,
            edited=tuple(edited),
            moved=site.tracker.look()[1] != operation.state,
            reloads=reloads,
            harm_seconds=changer.end_metering(),
            seconds=time.monotonic() - began,
        )
        changer.journal.note(operation, "stuck" if problems else "undone" if operation.was_kept else "reverted")
    return operation.reverted


def _undo_actions(changer: Changer, operation: Operation) -> Iterator[str]:
    for run in reversed(operation.actions):
        if run.undo and run.stage != "undone":
            if failure := commands.run(
                run.undo, Path(operation.root), run.timeout, changer.track_process(operation)
            ).failure:
                cause = clip(changer.site.vault.redact(failure), 400)
                yield f"The undo of {run.name} failed ({cause}). Put that right, then run: {changer.recovery}"
            else:
                run.stage = "undone"
                changer.journal.note(operation)
        elif run.stage == "running":
            yield (
                f"The action {run.name} was cut short, so its outcome is unknown, and it will not be run again."
                f" See what it did, then re-investigate, dismiss, or run: {changer.recovery}"
            )


def _take_back_writes(changer: Changer, operation: Operation, interrupted: bool) -> tuple[list[str], dict[str, str]]:
    """Returns the paths where a later edit was kept, and a problem for each path that could not be put back."""
    edited, problems = [], {}
    with changer.site.tracker.our_writes():
        for write in reversed(operation.writes):
            try:
                driver = changer.site.resources.driver_of(write)
                if driver.take_back(write, interrupted):
                    edited.append(write.path)
                driver.release_revert(write)
            except (OSError, LookupError) as error:
                cause = getattr(error, "strerror", None) or error
                problems[write.path] = f"{write.path} could not be put back ({cause})."
        for folder in operation.new_folders:
            with contextlib.suppress(OSError):
                os.rmdir(folder)
    return edited, problems


def _reload_restored(changer: Changer, operation: Operation) -> Iterator[str]:
    """Files that were broken all along may well be refused. Files on which the reload has worked must not be."""
    site = changer.site
    state = site.tracker.look()[1]
    refused_before = site.monitor.reloads.failed_on(operation.incident, state)
    doubted = refused_before or _may_have_started_it(operation)
    marks = site.monitor.logs.marks(with_commands=doubted)
    failure = changer.reload(operation)
    if not failure and doubted and (complaint := _complaint(changer, operation, marks, refused_before)):
        site.monitor.reloads.remember(operation.incident, state, complaint)
    if (
        failure
        and not operation.remedies  # the reload worked on these same files only because a remedy was in place
        and site.monitor.reloads.worked_on(operation.incident, state)
        and not _as_dead_as_before(changer, operation)
    ):
        command = shlex.join(site.service.reload or ())
        yield (
            f"The files are back as they were, but `{command}` now fails on them ({clip(failure, 400)})."
            f" Put that right, then run: {changer.recovery}"
        )
    else:
        operation.reload_owed = False


def _may_have_started_it(operation: Operation) -> bool:
    """Behind a proxy, a dead process shows as a status. A hung one is left out, as asking it takes long."""
    before = operation.applied.before if operation.applied else None
    return operation.healed and before is not None and all(check.symptom != "timeout" for check in before.failing)


def _complaint(changer: Changer, operation: Operation, since: Marks, refused_before: bool) -> str | None:
    """A reload by signal exits 0 even if the process then refuses the files, and says so only in its log."""
    site = changer.site
    names = [Path(write.path).name for write in operation.writes]
    deadline = time.monotonic() + min(site.service.settle, 1)
    while True:
        errors = (text for _, text, _ in site.monitor.logs.errors(since, 5))
        found = next((text for text in errors if any(name in text for name in names)), None)
        if not refused_before and not all(check.passed or check.advisory for check in site.monitor.checks.run()):
            return None  # it fails again, so it did take the files
        if found or time.monotonic() > deadline:
            return found
        time.sleep(0.05)


def _as_dead_as_before(changer: Changer, operation: Operation) -> bool:
    """A start script can exit 0 just before the process that it started dies, and so seem to work only at times."""
    before = operation.applied.before if operation.applied else None
    return (
        before is not None
        and before.is_down
        and any(check.symptom == "down" for check in changer.site.monitor.checks.run())
    )


def keep(changer: Changer, op: str) -> Kept:
    """Ends a committed fix's soak. Its record stays, for `mayday undo ID`."""
    with changer.lock:
        operation = changer.journal.get(op)
        if operation is None or not operation.commit or operation.stage not in ("soaking", "kept"):
            return Kept(kept=False)
        try:
            changer.journal.save(operation.model_copy(update={"stage": "kept", "was_kept": True}))
        except OSError as error:  # after a restart, the fix would count as unfinished and be reverted
            return Kept(kept=False, problem=f"the journal cannot be written: {error.strerror}")
        _release(changer, operation)
        changer.site.monitor.failure_log.start_at(changer.site.monitor.logs.marks(with_commands=True))
        changer.tidy()
        return Kept(
            kept=True,
            diff=operation.diff,
            patch=render.patch(changer.site, operation.fix, operation.writes),
            undoable=operation.is_undoable,
        )


def _release(changer: Changer, operation: Operation) -> None:
    for write in operation.writes:
        changer.site.resources.driver(write.path).release_revert(write)


def revert_unattended(changer: Changer, issued: float) -> Undone:
    """Reverts whatever began before `issued` and is still open: nobody is attending to it."""
    with changer.lock:
        left = [op for op in changer.journal.open() if op.began < issued and op.stage != "stuck"]
        return _reverted(changer, left)


def enforce_leases(changer: Changer) -> Undone:
    """At start there are no leases, so this also replays the journal. It also retries the reverts that are due."""
    with changer.lock:
        return _reverted(changer, changer.lapsed() + changer.due_retries())


def acknowledge(changer: Changer, give_up: bool) -> Undone:
    """A person has answered. Tries each failed revert again; with `give_up`, one that still fails is left as it is."""
    with changer.lock:
        stuck = [operation for operation in changer.journal.open() if operation.stage == "stuck"]
        for run in (run for operation in stuck for run in operation.actions if not run.undo):
            run.stage = "unknown" if run.stage == "running" else run.stage
        result = _reverted(changer, stuck)
        for operation in stuck:
            if give_up and operation.stage == "stuck":
                changer.journal.note(operation, "abandoned")
                _release(changer, operation)
        return result


def undo(changer: Changer, incident: str | None = None, unfinished: bool = True) -> Undone:
    """Reverts every unfinished operation. With `incident`, only if its fix stands here, and then that fix too."""
    with changer.lock:
        standing = (op.incident for op in changer.journal.all() if op.is_open or op.stage == "kept")
        if incident and incident not in standing:
            return Undone()
        results = [acknowledge(changer, give_up=False), revert_unattended(changer, time.time())] if unfinished else []
        if not unfinished and changer.journal.open():
            return Undone(stuck="Another change to this service is under way. Try again when it has ended.")
        kept = [op for op in reversed(changer.journal.all()) if op.incident == incident and op.stage == "kept"]
        done = _undo_kept(changer, kept) if kept and not changer.site.history.stuck else Undone()
        lines = tuple(line for result in (*results, done) for line in result.lines)
        put_back = tuple(path for result in (*results, done) for path in result.put_back)
        return done.model_copy(update={"lines": lines, "put_back": put_back, "stuck": changer.site.history.stuck})


def _undo_kept(changer: Changer, kept: list[Operation]) -> Undone:
    """A later incident may have made the same fix again, and then this undo removes that one."""
    site = changer.site

    def stands(operation: Operation) -> bool:
        now = site.tracker.look()[0]
        return any(site.resources.driver_of(w).still_stands(w, now.get(w.path)) for w in operation.writes)

    later = [op for op in changer.journal.all() if op.stage == "kept" and op.began > kept[0].began and stands(op)]
    done = _reverted(changer, kept)
    gone = [op for op in later if not stands(op)]
    for operation in gone:
        if not operation.actions and not operation.remedies:  # those are still there to be undone
            changer.journal.note(operation, "undone")
    return done.model_copy(update={"took_along": tuple(op.incident for op in gone if op.stage == "undone")})


def _reverted(changer: Changer, operations: list[Operation]) -> Undone:
    lines, put_back = [], []
    kept: list[str] = []
    for operation in operations:
        before = changer.site.tracker.look()[0] if operation.was_kept else None
        result = revert_operation(changer, operation)
        taken = _taken_back(changer, operation, result, before) if before is not None else []
        put_back += taken
        kept += result.edited
        lasting = operation.lasting
        verb = "could not revert" if result.stuck else "reverted"
        if operation.was_kept and operation.is_undoable and not taken and not result.stuck:
            lines.append(f"{operation.incident}: nothing was put back, because the fix was no longer in place")
        elif operation.is_undoable:
            lines.append(f"{operation.incident}: {verb} {operation.fix.summary}")
        elif not lasting:
            lines.append(f"{operation.incident}: {operation.fix.summary} left nothing to take back")
        lines += [f"{operation.incident}: {name} has no undo, so what it did stands" for name in lasting]
        lines += [f"{operation.incident}: kept somebody's later edit to {path}" for path in result.edited]
    return Undone(lines=tuple(lines), stuck=changer.site.history.stuck, put_back=tuple(put_back), kept=tuple(kept))


def _taken_back(changer: Changer, operation: Operation, result: Reverted, before: Snapshot) -> list[str]:
    """A path that is no longer watched cannot be compared, so the driver's word is taken for it."""
    now = changer.site.tracker.look()[0]
    changed, watched = differing(before, now), before.keys() | now.keys()
    paths = [write.path for write in operation.writes]
    return [
        *(path for path in paths if (path in changed if path in watched else path not in result.edited)),
        *(run.name for run in operation.actions if run.stage == "undone"),
        *(run.name for run in operation.remedies if run.reversible and not result.stuck),
    ]
