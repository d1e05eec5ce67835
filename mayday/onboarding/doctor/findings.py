"""What `mayday doctor` finds out about a service, with the remedy for whatever is wrong."""

import dataclasses
import glob
import os
import shutil
from collections.abc import Iterator, Sequence
from typing import Literal

from mayday.config.service import LogCommand
from mayday.onboarding.doctor import placement, repository, rights
from mayday.onboarding.doctor.finding import Finding, some, this_user
from mayday.rules.text.globs import first_match
from mayday.tools import commands
from mayday.tools.reading import inspecting
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.files.scope import Scope
from mayday.tools.resources.files.tree import LARGEST_FILE, Tree
from mayday.tools.resources.rows.values import DatabaseError
from mayday.tools.site import Site


def examine(site: Site) -> Iterator[Finding]:
    for look in (
        _checks,
        _watched,
        placement.examine,
        _read_only,
        _programs,
        rights.examine,
        _sources,
        repository.examine,
        _policy,
    ):
        for found in look(site):
            yield found._replace(subject=f"{site.service.name}: {found.subject}", text=site.vault.redact(found.text))


def _checks(site: Site) -> Iterator[Finding]:
    for check, result in zip(site.service.check, site.health().checks, strict=False):
        if check.ping or check.reads_logs:
            continue  # only a running Mayday can tell
        if result.passed:
            yield Finding("ok", f"check {check.name}", "passes")
        else:
            remedy = "start or mend the service, or correct the check; Mayday learns what is healthy while it passes"
            yield Finding("warn" if check.advisory else "fail", f"check {check.name}", result.detail[:200], remedy)


def _matches(site: Site, pattern: str) -> list[str]:
    """Finds the files that match, with the watcher's own walk, which follows links."""
    alone = site.service.model_copy(update={"config": (pattern,), "code": ()})
    return list(Tree(dataclasses.replace(site.resources.files.context, service=alone)).scan().found)


def _watched(site: Site) -> Iterator[Finding]:
    service, (now, _) = site.service, site.tracker.look()
    if site.tracker.problem and not site.tracker.is_blind:
        yield Finding("warn", "files", site.tracker.problem, f"let {this_user()} read them, or list them in `ignore`")
    elif site.tracker.problem:
        yield Finding("fail", "files and settings", site.tracker.problem, "correct the globs, or [service.database]")
        return
    for area, patterns in (("config", service.config), ("code", service.code)):
        paths = sorted(path for path in now if site.area(path) == area and site.resources.is_file(path))
        for pattern in patterns:
            if not any(first_match(path, [pattern]) for path in now) and not _matches(site, pattern):
                remedy = f"correct or remove it; globs start at {site.root}, and leave out logs and commands' scripts"
                yield Finding("warn", area, f"{pattern} matches no file that Mayday may watch", remedy)
        if scripts := _scripts_among(site, patterns):
            yield Finding("ok", area, f"never changed, as a check, reload or action runs it: {some(scripts)}")
        if opaque := [path for path in paths if now[path].kind == "opaque"]:
            text = f"unreadable or over {LARGEST_FILE >> 20} MiB, so no fix can restore: {some(opaque)}"
            yield Finding("warn", area, text, "let this user read them, or list them in `ignore`")
        locked = [path for path in paths if now[path].kind == "file" and not _replaceable(site, path)]
        if locked:
            level: Literal["warn", "fail"] = "warn" if getattr(service.policy, area) == "never" else "fail"
            remedy = f"run Mayday as their owner, or give {this_user()} write access; until then no fix can change them"
            yield Finding(level, area, f"cannot write {some(locked)}", remedy)
        elif paths:
            yield Finding("ok", area, f"{len(paths)} watched: {some(paths)}")
    if not now and not service.action:
        yield Finding("warn", "config", "there is nothing that a fix could change", "list its files in `config`")


def _scripts_among(site: Site, patterns: Sequence[str]) -> list[str]:
    guarded = Scope(site.service.model_copy(update={"database": None}), []).guarded
    return sorted(path for path in guarded if first_match(path, patterns) and (site.root / path).is_file())


def _replaceable(site: Site, path: str) -> bool:
    file = site.root / path
    return os.access(file, os.W_OK) or (os.access(file.parent, os.W_OK) and file.stat().st_uid == os.geteuid())


def _read_only(site: Site) -> Iterator[Finding]:
    logs = [source for source in site.service.logs if isinstance(source, str)]
    for kind, patterns in (("logs", logs), ("runbooks", site.service.runbooks)):
        for pattern in patterns:
            names = glob.glob(pattern, root_dir=site.root, recursive=True)
            files = sorted(name for name in names if os.path.isfile(site.root / name))
            if not files:
                yield Finding("warn", kind, f"{pattern} matches no file", f"correct it; globs start at {site.root}")
            elif closed := [name for name in files if not os.access(site.root / name, os.R_OK)]:
                yield Finding("warn", kind, f"cannot read {some(closed)}", f"add {this_user()} to their group")
            else:
                yield Finding("ok", kind, some(files))
    if not site.service.logs:
        yield Finding("warn", "logs", "there are none, so no error can point at a fix", "list them in `logs`")


def _programs(site: Site) -> Iterator[Finding]:
    """Checks that the programs exist. It does not run them, because a reload or an action changes the service."""
    for program in dict.fromkeys(command[0] for command in site.service.commands if "{" not in command[0]):
        if shutil.which(site.root / program if "/" in program else program):
            yield Finding("ok", "command", f"{program} can be run")
        elif "/" in program and (site.root / program).is_file():
            yield Finding("fail", "command", f"{program} is not executable", f"chmod +x {site.root / program}")
        else:
            remedy = "install it, or give its full path; a script in root starts with ./, and each word is an item"
            yield Finding("fail", "command", f"{program} is not found", remedy)
    if site.service.config and not site.service.reload:
        yield Finding("warn", "reload", "there is none", "set `reload`, unless the service reads its files by itself")


def _sources(site: Site) -> Iterator[Finding]:
    for source in site.service.logs:
        if isinstance(source, LogCommand):
            done = commands.run(source.command, site.root, 10)
            if done.failure:
                remedy = "make it print the latest lines and exit 0; it must not follow the log"
                yield Finding("warn", "logs", f"{source.command[0]}: {site.vault.redact(done.failure)[:200]}", remedy)
            else:
                yield Finding("ok", "logs", f"{source.command[0]} prints {len(done.output.splitlines())} lines")
    if site.service.metrics:
        try:
            yield Finding("ok", "metrics", f"{len(inspecting.metrics_query(site).samples)} samples were read")
        except Refused as error:
            yield Finding("warn", "metrics", str(error), "point `metrics` at a page in Prometheus's text format")
    if site.service.database:
        try:
            yield Finding("ok", "database", f"{inspecting.database_inspect(site).total} tables can be read")
        except DatabaseError as error:
            yield Finding("fail", "database", str(error), "correct `url` in [service.database], or install its driver")


def _policy(site: Site) -> Iterator[Finding]:
    levels = site.service.policy.levels
    if set(levels.values()) == {"never"}:
        remedy = 'when you are ready, set config = "approve" or "auto" in [service.policy], and run `mayday drill`'
        yield Finding("warn", "policy", "observe-only: Mayday suggests fixes, and tries none", remedy)
    else:
        yield Finding("ok", "policy", ", ".join(f"{area} is {level}" for area, level in levels.items()))
