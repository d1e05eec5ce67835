"""Whether a deploy's migrations have run, and whether a pending one explains the errors."""

import contextlib
import glob
from collections.abc import Iterator, Sequence

from mayday.rules.deploys import migrations
from mayday.rules.deploys.findings import Moved
from mayday.rules.deploys.migrations import Migration
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.symptoms import Symptoms
from mayday.rules.text.encoding import decode
from mayday.tools.resources.releases.comparing import read
from mayday.tools.resources.rows.values import DatabaseError
from mayday.tools.site import Site

MOST_READ, MOST_TOLD = 60, 2
_FOLDERS = ("migrations/*", "migrations/versions/*", "alembic/versions/*", "db/migrate/*", "prisma/migrations/*/*")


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


def _candidates(site: Site, moves: Sequence[Moved]) -> Iterator[tuple[Migration, bool]]:
    """Each migration that may be pending, and whether it is known to be new."""
    yield from ((each, True) for moved in moves for each in _brought(moved))
    generations = site.generations.newest_first
    watched = migrations.migrations_among(site.tracker.latest)
    for each in reversed(watched):
        if not generations or any(each.path not in old.entries for old in generations):
            yield each, bool(generations)
    if not watched:
        found = (
            path for above in ("", "*/", "*/*/") for f in _FOLDERS for path in glob.iglob(above + f, root_dir=site.root)
        )
        yield from ((each, False) for each in reversed(migrations.migrations_among(found)))


def pending(site: Site, symptoms: Symptoms, moves: Sequence[Moved]) -> Finding | None:
    said = symptoms.clues.text
    missing, reported = migrations.missing_names(said), migrations.says_pending(said)
    if not missing and not reported:
        return None
    candidates = list(dict.fromkeys(_candidates(site, moves)))[:MOST_READ]
    for migration, is_new in candidates:
        source = decode(read(str(site.root / migration.path)))
        name = next((name for name in missing if migrations.creates(migration, source, name)), None)
        if name and not (ran := has_run(site, migration)):
            return migrations.pending_finding(migration, name, is_new or reported or ran is False)
    if not reported:
        return None
    new = (each for each, is_new in candidates if is_new and not has_run(site, each))
    # Django's development server prints its warning at every start, whatever else is wrong.
    is_telling = bool(symptoms.telling and migrations.says_pending(symptoms.telling.text))
    return migrations.pending_finding(next(new, None), None, is_new=True) if is_telling else None
