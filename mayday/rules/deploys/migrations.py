"""Recognises database migrations, and the errors that a pending one causes."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mayday.rules.diagnosis.diagnosis import Finding


class Launch(NamedTuple):
    """How Mayday runs a framework's command."""

    language: str
    script: str  # marks the folder that the command runs in
    arguments: tuple[str, ...]  # for the language's interpreter


class Framework(NamedTuple):
    name: str
    files: str  # a pattern for the paths of its migrations; the group is how its ledger names one
    command: str = ""
    ledger: tuple[str, str] | None = None  # the table and column that list every migration which has run
    launch: Launch | None = None


FRAMEWORKS = (
    Framework(
        "Django",
        r"migrations/(\d{4}_\w+)\.py",
        "python manage.py migrate",
        ("django_migrations", "name"),
        Launch("python", "manage.py", ("manage.py", "migrate", "--noinput")),
    ),
    Framework(
        "Alembic",
        r"(?:alembic|migrations?|db)/versions/(?!__)([\w.-]+)\.py",
        "alembic upgrade head",
        launch=Launch("python", "alembic.ini", ("-m", "alembic", "upgrade", "head")),
    ),
    Framework(
        "Rails",
        r"db/migrate/(\d+)_\w+\.rb",
        "bin/rails db:migrate",
        ("schema_migrations", "version"),
        Launch("ruby", "bin/rails", ("bin/rails", "db:migrate")),
    ),
    Framework(
        "Laravel",
        r"database/migrations/(\w+)\.php",
        "php artisan migrate --force",
        ("migrations", "migration"),
        Launch("php", "artisan", ("artisan", "migrate", "--force")),
    ),
    Framework("Prisma", r"prisma/migrations/(\w+)/migration\.sql", "npx prisma migrate deploy"),
    Framework("", r"migrat(?:e|ions?)/(?:\w+/)?((?:V|Version|m)?\d[\w.-]*)\.(?:sql|py|rb|php|[cm]?js|ts|go|exs)"),
    Framework("", r"(?:migrat\w+|upgrades?|updates?|schema|sql|db)/(?:\w+/)?([\w.-]*?\d[\w.-]*)\.sql"),
)
_QUOTE = r"""\\?["'`]?"""
_NAME = rf"{_QUOTE}([\w.]+){_QUOTE}"
_MISSING = re.compile(
    rf"no such (?:column|table): {_NAME}|has no column named {_NAME}|(?:Unknown column|Invalid column name) {_NAME}"
    rf"|(?:column|relation|table) {_NAME}(?: of relation \S+)? does(?: not|n't) exist",
    re.IGNORECASE,
)
_SAYS_PENDING = re.compile(
    r"PendingMigrationError|migrations are pending|\d+ unapplied migration|Target database is not up to date"
    r"|\bpending (?:database |schema )?migrations?\b(?<!no pending migrations)"
    r"|\b(?:database|schema)(?: version)?(?: \S+)? is (?:not up.to.date|out.of.date|outdated|too old|older than|behind)"
    r"|\b(?:database|schema) (?:upgrade|update|migration) (?:is )?(?:required|needed)",
    re.IGNORECASE,
)
_BROUGHT = re.compile(
    r"""(?i)["'`](\w+)["'`]|(?<![:\w]):(\w+)|\b(?:add(?: column)?|create table|to)(?: if not exists)?\s+(\w+)"""
)
_VERB = re.compile(r"(?<![a-z])(add|create|rename|remove|drop|delete)", re.IGNORECASE)


class Migration(NamedTuple):
    path: str
    framework: Framework
    version: str


def migration_at(path: str) -> Migration | None:
    for framework in FRAMEWORKS:
        if found := re.search(rf"(?:^|/){framework.files}$", path):
            return Migration(path, framework, found[1])
    return None


def migrations_among(paths: Iterable[str]) -> list[Migration]:
    return [migration for path in sorted(paths) if (migration := migration_at(path))]


def missing_names(errors: str) -> list[str]:
    """The columns and tables that the database says it lacks, without their qualifiers."""
    names = (next(filter(None, found.groups())).strip(".").rpartition(".")[2] for found in _MISSING.finditer(errors))
    return list(dict.fromkeys(filter(None, names)))


def brought_names(source: str) -> set[str]:
    """The columns and tables that a migration may bring: what it quotes, and what its SQL adds."""
    return {next(filter(None, groups)) for groups in _BROUGHT.findall(source)}


def stems(names: Iterable[str]) -> set[str]:
    """What `due_date`, `dueDate` and `due_date_id` share, because code seldom spells a column as its table does."""
    return {name.removesuffix("_id").replace("_", "").lower() for name in names}


def says_pending(errors: str) -> bool:
    return bool(_SAYS_PENDING.search(errors))


def creates(migration: Migration, source: str, name: str) -> bool:
    """Whether the migration brings this column or table. One that drops it explains the error only by having run."""
    app = migration.path.split("/")[-3:-2] if migration.framework.name == "Django" else []
    # Frameworks derive `author_id` from `author`, and Django derives the table `shop_order` from `Order`.
    forms = {name, name.removesuffix("_id"), *(name.removeprefix(f"{each}_") for each in app)}
    found = re.search(rf"(?i)(?<![\w])(?:{'|'.join(map(re.escape, forms))})\b", source)
    if not found:
        return False
    verb = [each.lower() for each in _VERB.findall(source[: found.start()])][-1:]
    if verb == ["rename"]:
        return bool(
            re.search(r"(?i)(new_\w+\W+|\bto\W+|\w['\"]?,\s*['\":])$", source[: found.start()])
        ) and not re.match(r"(?i)['\"`]?(,\s*(['\":]|new_)|\s+to\b)", source[found.end() :])
    return verb not in (["remove"], ["drop"], ["delete"])


def caution(migrations: list[Migration]) -> str:
    more = f" and {len(migrations) - 1} more" if migrations[1:] else ""
    return (
        f"it takes back the migration {migrations[0].path}{more}. Mayday leaves the database as it is, so if that"
        " migration has run, the old code may not fit the database"
    )


def pending_finding(migration: Migration | None, missing: str | None, is_new: bool) -> Finding:
    """`is_new` says that the migration came after the service was healthy, or that the service calls it pending."""
    framework = migration.framework if migration else FRAMEWORKS[-1]
    if migration:
        summary = f"A migration has not been applied: {migration.path}."
    else:
        summary = f"A migration has {'probably ' * bool(missing)}not been applied."
    summary += f" The code uses `{missing}`, which the database lacks." if missing else " The service says so."
    how = f": `{framework.command}`" if framework.command else "."
    return Finding(
        layer="deploy",
        kind="pending_migration",
        certainty=0.93 if is_new else 0.7,
        summary=summary,
        subject=migration.path if migration else "",
        next=(
            f"Back up the database. Then run the migration as the service's user, with its environment{how}",
            "Or go back to the old code, all of it.",
        ),
        changed=(f"The migration {migration.path} was added",) if migration and is_new else (),
        rules_out_edits=is_new,
        reload_may_help=False,
        cure_words=("migrat", "alembic upgrade", "db upgrade"),
        details={"framework": framework.name, "command": framework.command, "missing": missing},
    )
