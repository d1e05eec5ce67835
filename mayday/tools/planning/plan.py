"""Turns a fix into the exact writes that it stands for, or refuses it. Nothing is written here."""

from mayday.rules.fixes.difference import MOST_DIFFERENCES
from mayday.rules.fixes.fix import Change, Fix
from mayday.tools.resources.errors import Refused, Stale
from mayday.tools.resources.host import plans
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Snapshot, same
from mayday.tools.snapshots.history import Write

MOST_PARTS = MOST_DIFFERENCES


def plan(site: Site, fix: Fix, now: Snapshot) -> list[Write]:
    if len(fix.parts) > MOST_PARTS:
        raise Refused(f"a fix has at most {MOST_PARTS} parts")
    if not fix.parts and not site.service.reload:
        raise Refused("this service declares no reload")
    for name in fix.actions:
        if not site.service.action_named(name):
            raise Refused(f"mayday.toml declares no action named {name!r}")
    for remedy in plans.of(site, fix):
        remedy.check(site)
    by_path: dict[str, list[Change]] = {}
    for part in fix.changes:
        by_path.setdefault(part.path, []).append(part)
    planned = (_write(site, path, parts, now) for path, parts in by_path.items())
    writes = [write for write in planned if not same(write.before, write.after)]
    if by_path and not writes:
        raise Refused("the fix changes nothing")
    return writes


def _write(site: Site, path: str, parts: list[Change], now: Snapshot) -> Write:
    driver, before = site.resources.driver(path), now.get(path)
    driver.guard(path)
    if site.tracker.is_unread(path):
        raise Refused(f"{path} cannot be read now: {site.tracker.problem}")
    if any(part.base != (before and before.digest) for part in parts):
        raise Stale(f"{path} has changed since this fix was made")
    try:
        after = driver.planned(path, before, parts)
    except Refused:
        raise
    except (ValueError, LookupError) as error:
        raise Refused(f"{path}: {error}") from None
    return Write(path=path, before=before, after=after, driver=driver.name, place=driver.place)
