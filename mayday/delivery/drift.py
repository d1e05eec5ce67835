"""Tells whether production differs from its repository through a kept fix, and when that ends."""

import contextlib
import shlex
import time
from collections.abc import Iterator

from mayday.delivery.checkouts import live_checkout
from mayday.delivery.kept import KeptFix, commit_of, deploy_driver
from mayday.rules.delivery.drift import Drift, DriftState
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.tools.api.delivery import Drifting, DriftStates
from mayday.tools.resources.git.work_tree import GitError
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Entry, differing, same
from mayday.tools.snapshots.history import Operation, Write

NAMED_FILES = 10


def drift_of(site: Site, op: str) -> Drifting:
    """Describes the drift that a fix has just begun. It reads only this host."""
    operation = site.history.get(op)
    if operation is None or operation.stage != "kept":
        return Drifting()
    kept, repeats = KeptFix(site, operation), None
    if write := kept.rollback:
        driver = deploy_driver(site, write.path)
        assert driver and write.before and write.after
        ahead = "repository" if kept.span or site.service.git else "latest deploy"
        summary = (
            f"Production is behind its {ahead}: Mayday rolled {driver.label(write.path)} back from"
            f" {driver.short(write.before)} to {driver.short(write.after)}."
        )
        advice = "Deploying the same version again will break it again."
        earlier = [each for each in _rollbacks_of(site, write.path, write.before) if each.began < operation.began]
        repeats = earlier[-1].incident if earlier else None
    elif names := _uncommitted(kept):
        checkout = live_checkout(site)
        more = f" and {len(names) - NAMED_FILES} more" if names[NAMED_FILES:] else ""
        summary = f"Production differs from its repository: Mayday changed {', '.join(names[:NAMED_FILES])}{more}."
        restore = shlex.join(["git", "-C", str(checkout.top), "checkout", "--", *names[:NAMED_FILES]])
        advice = "The next deploy will overwrite the change unless the repository has it by then."
        if checkout.tree:
            advice = (
                "`git pull` will not overwrite a changed file. Once the repository has the fix, run"
                f" `{restore}` just before you pull, which drops every local edit there."
            )
    else:
        return Drifting()
    drift = Drift(
        incident=operation.incident,
        op=op,
        since=time.time(),
        summary=site.vault.redact(summary),
        advice=site.vault.redact(advice),
        is_rollback=write is not None,
        repeats=repeats,
    )
    return Drifting(drift=drift)


def _uncommitted(kept: KeptFix) -> list[str]:
    """The files in which the fix is not part of the deployed commit. Undoing a person's local edit is no drift."""
    checkout = live_checkout(kept.site)
    if not (tree := checkout.tree):  # only the remote can tell, and it is asked later
        return sorted(kept.edits) if kept.site.service.git else []
    found = []
    for name, write in kept.edits.items():
        with contextlib.suppress(GitError, FileNotFoundError):  # git does not track the file
            committed, live = tree.run("cat-file", "blob", f"HEAD:{name}"), (checkout.top / name).read_bytes()
            is_clean = committed in (live, live.replace(b"\r\n", b"\n"))
            if not is_clean and kept.applied_to(committed, write) not in (None, committed):
                found.append(name)
    return sorted(found)


def _is_same_deploy(site: Site, path: str, one: Entry | None, other: Entry | None) -> bool:
    """A commit that is deployed twice lands in two release folders."""
    commit = commit_of(site, path, one)
    return same(one, other) or (commit is not None and commit == commit_of(site, path, other))


def _rollbacks_of(site: Site, path: str, deploy: Entry | None) -> list[Operation]:
    return [
        operation
        for operation in site.history.all()
        if operation.stage == "kept"
        and any(write.path == path and _is_same_deploy(site, path, write.before, deploy) for write in operation.writes)
    ]


def drift_states(site: Site, drifts: list[Drift]) -> DriftStates:
    return DriftStates(states=tuple(_state(site, drift) for drift in drifts))


def _state(site: Site, drift: Drift) -> DriftState:
    operation = site.history.get(drift.op)
    if operation is None or operation.stage != "kept":
        return "undone" if operation else "superseded"
    epoch, now, kept = site.history.epoch, site.tracker.look()[0], KeptFix(site, operation)
    healthy = site.generations.newest_first[:1]
    is_healthy = bool(healthy) and not differing(healthy[0].entries, now)
    state: DriftState = "standing"
    if write := kept.rollback:
        if _is_rolled_back_again(site, operation, write):
            return "superseded"
        if is_healthy and not _is_same_deploy(site, write.path, now.get(write.path), write.after):
            state = "deployed"
        elif _is_same_deploy(site, write.path, now.get(write.path), write.before):
            state = "returned"
    elif is_healthy and not _edits_stand(kept, drift.since):
        state = "deployed"
    # What a trial puts in place for a moment is no deploy.
    return drift.state if site.history.open() or site.history.epoch != epoch else state


def _is_rolled_back_again(site: Site, operation: Operation, write: Write) -> bool:
    later = (each for each in site.history.all() if each.stage == "kept" and each.began > operation.began)
    return any(other.path == write.path for each in later for other in each.writes)


def _edits_stand(kept: KeptFix, since: float) -> bool:
    checkout = live_checkout(kept.site)
    if checkout.tree:
        return bool(_uncommitted(kept))
    files = [checkout.top / name for name in kept.edits]
    return any(file.exists() and file.stat().st_ctime <= since for file in files)


def find_repeats(site: Site, symptoms: Symptoms) -> Iterator[Finding]:
    """Says so in the diagnosis if the live deploy is one that Mayday has rolled back before."""
    for path, entry in site.tracker.latest.items():
        if (
            not site.resources.is_file(path)
            and deploy_driver(site, path)
            and (done := _rollbacks_of(site, path, entry))
        ):
            text = f"The same bad deploy has come again: Mayday rolled it back in {done[-1].incident}"
            yield Finding(
                layer="deploy",
                kind="repeated_deploy",
                certainty=0.45,
                subject=path,
                summary=f"{text}.",
                changed=(text,),
            )
