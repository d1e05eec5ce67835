"""The `snapshot_diff` tool."""

import contextlib

from mayday.rules.fixes.difference import MOST_DIFFERENCES, Difference
from mayday.tools.api.evidence import Differences
from mayday.tools.reading import belonging
from mayday.tools.reading.proved_bad import proved_bad_by
from mayday.tools.site import Site
from mayday.tools.snapshots.generations import Generation


def snapshot_diff(site: Site, back: int = 0) -> Differences:
    """What differs from a healthy state. `back` counts earlier healthy states, from 0 for the latest."""
    site.tracker.look()
    olds = [old for old in site.generations.newest_first if site.tracker.changes_since(old)]
    found = differences_from(site, olds[back]) if 0 <= back < len(olds) else []
    return Differences(
        generations=len(olds),
        baseline=bool(site.generations.newest_first),
        differences=tuple(found[:MOST_DIFFERENCES]),
        more=len(found) > MOST_DIFFERENCES,
    )


def differences_from(site: Site, healthy: Generation) -> list[Difference]:
    """As of the last look. It stops soon after the limit, so the files that the errors name go first."""
    now, paths = site.tracker.latest, site.tracker.changes_since(healthy)
    if len(paths) > MOST_DIFFERENCES // 10:
        said = "\n".join(text for _, text, _ in site.monitor.errors_since_healthy("", 8))
        paths.sort(key=lambda path: path.rpartition("/")[2] not in said)
    deployed = belonging.deployed_files(site, healthy, paths)  # a deploy is rolled back whole, and never cut down
    found: list[Difference] = []
    for path in paths:
        if len(found) <= MOST_DIFFERENCES and deployed.get(path) != []:
            with contextlib.suppress(LookupError):  # a power cut can cost a snapshot its newest blobs
                every = site.resources.driver(path).differences(path, now.get(path), healthy.entries.get(path))
                found += (each for each in every if belonging.is_own_edit(each, deployed.get(path)))
    found = belonging.tied(site, healthy, found)
    bad = (bool(proved_bad_by(site, each.path, each.healthy, healthy.at)) for each in found)
    return [
        each.model_copy(update={"proved_bad": True}) if is_bad else each
        for each, is_bad in zip(found, bad, strict=True)
    ]
