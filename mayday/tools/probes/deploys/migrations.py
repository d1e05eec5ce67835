"""Whether a deploy's migrations have run, and whether a pending one explains the errors."""

import contextlib
import glob
import time
from collections.abc import Sequence

from mayday.rules.deploys import migrations
from mayday.rules.deploys.findings import RECENT_SECONDS, Moved
from mayday.rules.deploys.migrations import Migration
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.fixes.fix import part_id
from mayday.rules.text.encoding import decode
from mayday.tools.probes.deploys import finishing, running, upgrade
from mayday.tools.resources.host import plans
from mayday.tools.resources.releases.comparing import read
from mayday.tools.resources.rows.values import DatabaseError
from mayday.tools.site import Site

MOST_READ, MOST_TOLD = 60, 2
_FOLDERS = (
    *("migrations/*", "migrations/versions/*", "alembic/versions/*", "db/migrate/*", "prisma/migrations/*/*"),
    *(f"{name}/*.sql" for name in ("migrate", "upgrade", "upgrades", "update", "updates", "schema", "sql", "db")),
)


def _brought(moved: Moved) -> list[Migration]:
    added = (file.paths[0] for file in moved.deploy.files if file.what == "added" and file.paths)
    return migrations.migrations_among(added)


def has_run(site: Site, migration: Migration) -> bool | None:
    """Asks the framework's own table. Returns None unless `[service.database]` leads to that table."""
    database, ledger = site.resources.rows.database, migration.framework.ledger
    with contextlib.suppress(DatabaseError):
        if database and ledger and ledger[1] in (columns := database.columns(ledger[0]) or ()):
            names = [name for name in columns if name in (ledger[1], "app")]
            rows, _ = database.select(ledger[0], names, ledger[1], migration.version, 100)
            # Django lists a name once for each app, and an app's label need not be the name of its folder.
            is_its = any(row.get("app") in (None, *migration.path.split("/")) for row in rows)
            return is_its or (None if rows else False)
    return None


def told(site: Site, moved: Moved, pending: Finding | None) -> tuple[str, ...]:
    """What a person must know of the deploy's migrations before rolling it back."""
    states = {
        True: "has run. Going back may be unsafe, because the old code may not fit the database.",
        False: "has not run.",
        None: "may have run. If it has, going back may be unsafe, because the old code may not fit the database.",
    }
    return tuple(
        f"The deploy brought the migration {each.path}, which "
        + states[False if pending and pending.subject == each.path else has_run(site, each)]
        for each in _brought(moved)[-MOST_TOLD:]
    )


def _is_new(site: Site, migration: Migration, is_watched: bool) -> bool:
    """Whether it came so lately that the service may never have been healthy with the code that needs it."""
    generations = site.generations.newest_first
    if not generations or (is_watched and all(migration.path in old.entries for old in generations)):
        return False
    with contextlib.suppress(OSError):
        came, outlived = (site.root / migration.path).stat().st_ctime, running.outlived(site)
        is_untested = came > time.time() - RECENT_SECONDS or (outlived is not None and outlived < came)
        is_unseen = migration.path not in generations[0].entries if is_watched else came > generations[0].at
        return is_unseen or (is_untested and came > generations[-1].at)
    return False


def _candidates(site: Site, moves: Sequence[Moved]) -> dict[Migration, bool]:
    """Each migration that may be pending, and whether it is new. The new ones come first."""
    watched = migrations.migrations_among(site.tracker.latest)
    found = {each: _is_new(site, each, is_watched=True) for each in watched}
    if not watched:
        patterns = (above + folder for above in ("", "*/", "*/*/") for folder in _FOLDERS)
        paths = {path for pattern in patterns for path in glob.iglob(pattern, root_dir=site.root)}
        # Each release holds every migration, and all its files are as new as it is.
        found = {each: not moves and _is_new(site, each, False) for each in migrations.migrations_among(paths)}
    elif site.generations.newest_first:
        found = {each: True for each, is_new in found.items() if is_new and not moves}
    found |= {each: True for moved in moves for each in _brought(moved)}
    return dict(sorted(found.items(), key=lambda pair: (pair[1], pair[0].path), reverse=True)[:MOST_READ])


def _source(site: Site, migration: Migration) -> str:
    return decode(read(str(site.root / migration.path)))


def pending(site: Site, symptoms: Symptoms, moves: Sequence[Moved]) -> Finding | None:
    said = symptoms.clues.text
    missing, reported = migrations.missing_names(said), migrations.says_pending(said)
    if not missing and not reported:
        return None
    candidates = _candidates(site, moves)
    new = [each for each, is_new in candidates.items() if is_new and not has_run(site, each)]
    for migration, is_new in candidates.items():
        source = _source(site, migration)
        name = next((name for name in missing if migrations.creates(migration, source, name)), None)
        if name and not (ran := has_run(site, migration)):
            if not (is_new or reported or ran is False):  # the service may as well have been given the wrong database
                return migrations.pending_finding(migration, name, is_new=False)
            return _with_cures(site, migration, [name, *missing], new, moves)
    # Django's development server prints its warning at every start, whatever else is wrong.
    if symptoms.telling and migrations.says_pending(symptoms.telling.text):
        return _with_cures(site, next(iter(new), None), [], new, moves)
    # One edit that names an unknown column may be a slip. Several are an upgrade, and undoing some is no cure.
    if missing and not moves and upgrade.find(site, missing, (), ()).users > 1:
        return _with_cures(site, None, missing, new, moves)
    return None


def _with_cures(
    site: Site, migration: Migration | None, missing: Sequence[str], new: Sequence[Migration], moves: Sequence[Moved]
) -> Finding:
    """Adds the two ways out: the framework's command, and the edits to undo where there is no deploy to roll back."""
    found = migrations.pending_finding(migration, next(iter(missing), None), is_new=True)
    brought = {name for each in new for name in migrations.brought_names(_source(site, each))}
    back, edits, _ = upgrade.Upgrade() if moves else upgrade.find(site, missing, brought, {each.path for each in new})
    remedy = finishing.planned(site, migration, new) if migration else None
    details = found.details | {"back": back, "upgrade": [part_id(each.undo) for each in edits]}
    return found.model_copy(update={"details": details, "fix": plans.offer(site, remedy) if remedy else None})
