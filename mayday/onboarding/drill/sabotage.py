"""Breaks a value for a drill. The break has its own journal, hidden from investigators, and is undone like a trial."""

import secrets
import shutil
import time
from pathlib import Path

from mayday.config import Service
from mayday.errors import UsageError
from mayday.onboarding.drill.breaks import Break
from mayday.state import State
from mayday.tools.api.messages import Reverted
from mayday.tools.changes import operations
from mayday.tools.changes.changer import Changer
from mayday.tools.planning import drafts
from mayday.tools.planning.plan import plan
from mayday.tools.resources.errors import Refused
from mayday.tools.site import Site, stored_services
from mayday.tools.snapshots.entry import same
from mayday.tools.snapshots.history import History, Operation


def _own(state: State) -> State:
    return State(state.folder / "drill")


def _changer(site: Site) -> Changer:
    return Changer(site, recovery="mayday drill --restore")


def drill_site(service: Service, state: State, config: Path) -> Site:
    """Returns a site that sees only the service's config files."""
    state.private("drill")
    inside = state.folder.is_relative_to(service.root) and f"{state.folder.relative_to(service.root)}/**"
    ignore = (*service.ignore, *service.code, *([inside] if inside else []))
    return Site(service.model_copy(update={"code": (), "ignore": ignore, "database": None}), _own(state), config)


def inflict(site: Site, chosen: Break) -> str | None:
    """Journals the undo, breaks the value and reloads. Returns why the reload failed."""
    changer = _changer(site)
    drafted = drafts.draft_fix(site, [chosen.draft])
    try:
        if drafted.fix is None:
            raise Refused(drafted.problem)
        now, digest = site.tracker.look()
        operation = Operation(
            id=secrets.token_hex(8),
            stage="applying",
            began=time.time(),
            incident="drill",
            fix=drafted.fix,
            root=str(site.root),
            state=digest,
            writes=plan(site, drafted.fix, now),
            reload_owed=True,
        )
        site.blobs.make_durable(operation.blobs)
        changer.journal.save(operation)
        with site.tracker.our_writes():
            site.resources.files.put(operation.writes[0])
    except (Refused, OSError) as error:
        raise UsageError(f"cannot break {chosen.path}: {getattr(error, 'strerror', None) or error}") from None
    changer.journal.note(operation, "applied")
    return changer.reload(operation) if site.service.reload else None


def is_as_before(site: Site, operation: Operation) -> bool:
    now, _ = site.tracker.look()
    return all(same(now.get(write.path), write.before) for write in operation.writes)


def take_back(site: Site, operation: Operation) -> Reverted:
    """Undoes the drill's own line, if it is still broken. A service that has been healed is not reloaded."""
    if operation.stage == "applied" and is_as_before(site, operation) and site.health().healthy:
        _changer(site).journal.note(operation, "reverted")
        return Reverted()
    return operations.revert_operation(_changer(site), operation)


def unfinished(state: State) -> list[Service]:
    """The services on which a break has not been taken back."""
    own = _own(state)
    return [each for name, each in stored_services(own).items() if History(own.folder / "services" / name).open()]


def reopen(service: Service, state: State, config: Path) -> Site:
    return Site(service, _own(state), config)


def forget(state: State) -> None:
    if not unfinished(state):
        shutil.rmtree(_own(state).folder, ignore_errors=True)
