"""The read-only tools over a service's logs, files, metrics and database. Docstrings are what a model is told."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from itertools import islice

import httpx2

from mayday.rules.diagnosis.actions import ActionInfo
from mayday.rules.health import Health
from mayday.rules.value import clip
from mayday.tools.api.evidence import (
    CheckInfo,
    Excerpt,
    FileInfo,
    LogEntries,
    LogEntry,
    LogExcerpt,
    LogInfo,
    Rows,
    Samples,
    ServiceInfo,
)
from mayday.tools.monitor.checks import get
from mayday.tools.resources.errors import Refused
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Entry

MOST_TABLES, MOST_COLUMNS = 100, 40
MOST_ENTRIES, MOST_FILES, MOST_LINES, MOST_SAMPLES, MOST_ROWS = 30, 1000, 400, 60, 30
METRICS_BYTES = 32 << 20
LINE_CHARS = 500


def service_info(site: Site, containing: str = "") -> ServiceInfo:
    """The service's files, checks and actions. `containing` narrows the files by path."""
    now, _ = site.tracker.look()
    service, redact = site.service, site.vault.redact
    paths = sorted(
        (p for p in now if containing.lower() in p.lower() and site.resources.is_file(p)),
        key=lambda p: (site.area(p) != "config", p),
    )
    links = {path: os.path.realpath(site.root / path) for path in paths if now[path].kind == "link"}
    return ServiceInfo(
        root=str(site.root),
        files=tuple(
            FileInfo(path=path, area=site.area(path) or "", mode=now[path].mode, link=links.get(path))
            for path in paths[:MOST_FILES]
        ),
        more_files=max(0, len(paths) - MOST_FILES),
        checks=tuple(
            CheckInfo(
                name=check.name,
                target=redact(shlex.join(check.command) if check.command else check.target),
                contains=check.contains and redact(check.contains),
            )
            for check in service.check
        ),
        actions=declared_actions(site),
        reloads=service.reload is not None,
        generations=len(site.generations.newest_first),
    )


def declared_actions(site: Site) -> tuple[ActionInfo, ...]:
    return tuple(
        ActionInfo(
            name=a.name,
            description=a.description,
            command=site.vault.redact(shlex.join(a.command)),
            reversible=bool(a.undo),
        )
        for a in site.service.action
    )


def health_check(site: Site) -> Health:
    """Runs every check now."""
    return site.health()


def recent_errors(site: Site, limit: int = 8) -> LogEntries:
    """Errors in the logs and the reload's output since the service was last healthy."""
    found = site.monitor.errors_since_healthy(site.tracker.look()[1], max(1, min(limit, MOST_ENTRIES)))
    return LogEntries(entries=tuple(LogEntry(source=name, text=text, count=count) for name, text, count in found))


def log_search(site: Site, words: str = "", limit: int = 10, log: str = "") -> LogExcerpt:
    """Log entries that hold all the words, newest first. `log` picks one by name: with no words, its tail. With
    neither, it lists the logs too."""
    site.tracker.look()
    logs = site.monitor.logs.listed()
    # A runbook may name a log by a longer or a shorter path than mayday.toml does.
    chosen = [log] if log in logs else [n for n in logs if log.lower() in n.lower() or log.endswith(f"/{n}")]
    if log and not chosen:
        raise Refused(f"mayday.toml declares no such log; there are: {clip(', '.join(logs), 1000) or 'none'}")
    found = site.monitor.logs.search(words[:200], max(1, min(limit, MOST_ENTRIES)), chosen if log else ())
    listed = [
        LogInfo(name=name, size=info and info.st_size, seconds_since_written=info and int(time.time() - info.st_mtime))
        for name, info in list(logs.items())[:MOST_FILES]
    ]
    return LogExcerpt(
        logs=() if log or (words and found) else tuple(listed),
        order="newest first" + (" in each log, and the logs take turns" if len(chosen) > 1 else ""),
        entries=tuple(LogEntry(source=name, text=text) for name, text in found),
    )


def config_read(site: Site, path: str = "", line: int = 1, count: int = 80) -> Excerpt:
    """Lines of a config file. With no path: the config files' names and the settings rows."""
    return _read(site, "config", path, line, count)


def code_read(site: Site, path: str = "", line: int = 1, count: int = 60) -> Excerpt:
    """Lines of a source file. With no path: the source files' names."""
    return _read(site, "code", path, line, count)


def _read(site: Site, area: str, path: str, line: int, count: int) -> Excerpt:
    now, _ = site.tracker.look()
    window = slice(max(line, 1) - 1, max(line, 1) - 1 + max(1, min(count, MOST_LINES)))
    if path:
        tree = site.resources.files.tree
        path = tree.real_path(path)
        if path not in now or site.area(path) != area:
            raise Refused(f"{path} is not one of the service's {area} files")
        if tree.is_undeclared(path):
            raise Refused(f"{path} is outside the service's root, and `outside` does not list it")
        every = tree.text_of(path, now[path]).lines
        lines, total = [tree.shown(path, each) for each in every[window]], len(every)
    else:
        names = sorted(name for name in now if site.area(name) == area)
        lines = [_listed(site, name, now[name]) for name in names[window]]
        total = len(names)
    return Excerpt(
        path=path, first_line=window.start + 1, lines=tuple(clip(x, LINE_CHARS) for x in lines), total_lines=total
    )


def _listed(site: Site, path: str, entry: Entry) -> str:
    """A file is listed by its name, and any other resource with its value."""
    driver = site.resources.driver(path)
    return path if site.resources.is_file(path) else driver.prefix + " ".join(driver.shown(path, entry) or [])


def _lines_of_metrics(page: str, name: str) -> Iterator[str]:
    """The samples whose names hold `name`. Only these are parsed, because a page can have hundreds of thousands."""
    for found in re.finditer(r"(?m)^[ \t]*+(\{[^,}\n]*+|[^#\s{][^\s{]*+).*", page):
        if name.lower() in found[1].lower():
            yield found[0]


def metrics_query(site: Site, name: str = "") -> Samples:
    """The service's metrics whose names hold `name`."""
    if not site.service.metrics:
        raise Refused("this service declares no metrics endpoint")
    from prometheus_client.parser import text_string_to_metric_families  # only a service with metrics pays for this

    try:
        response, body = get(site.service.metrics, 5, most=METRICS_BYTES)
        if response.status_code != 200:
            raise ValueError(f"it answers {response.status_code}")
        is_cut = len(body.encode()) >= METRICS_BYTES
        lines = islice(_lines_of_metrics(body.rpartition("\n")[0] if is_cut else body, name), MOST_SAMPLES + 1)
        samples = [s for family in text_string_to_metric_families("\n".join(lines)) for s in family.samples]
    except (httpx2.HTTPError, ValueError) as error:
        raise Refused(f"the metrics cannot be read: {error}") from None
    found = {}
    for sample in samples[:MOST_SAMPLES]:
        labels = ",".join(f'{key}="{value}"' for key, value in sample.labels.items())
        if abs(sample.value) < float("inf"):
            found[site.vault.redact(f"{sample.name}{{{labels}}}" if labels else sample.name)[:200]] = sample.value
    return Samples(samples=found, more=is_cut or len(samples) > MOST_SAMPLES)


def database_inspect(site: Site, table: str = "", column: str = "", equals: str = "", limit: int = 10) -> Rows:
    """Rows of a table, optionally where `column` equals a value. With no table: the tables and their columns."""
    # It takes no SQL: a query could write through a function, or spell a secret out in pieces.
    database = site.resources.rows.database
    if database is None:
        raise Refused("this service declares no database")
    site.tracker.look()
    if not table:
        tables, total = database.tables(MOST_TABLES)
        listed = tuple((name, ", ".join(columns)[:300]) for name, columns in tables.items())
        return Rows(columns=("table", "columns"), rows=listed, total=total)
    if (names := database.columns(table)) is None:
        raise Refused(f"there is no such table; there are: {', '.join(database.tables(MOST_TABLES)[0])}")
    names = names[:MOST_COLUMNS]
    if column and column not in names:
        raise Refused(f"there is no such column; there are: {', '.join(names)}")
    rows, total = database.select(table, names, column, equals, max(1, min(limit, MOST_ROWS)))
    settings = database.settings

    def cell(row: dict[str, object], name: str) -> str:
        key = str(row[settings.key]) if settings and (table, name) == (settings.table, settings.value) else name
        return clip(site.vault.redact_value(key, str(row[name])), 200)

    return Rows(columns=tuple(names), rows=tuple(tuple(cell(row, n) for n in names) for row in rows), total=total)
