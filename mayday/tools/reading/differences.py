"""The `snapshot_diff` tool."""

import contextlib

from mayday.tools.api.evidence import MOST_DIFFERENCES, Difference, Differences
from mayday.tools.site import Site


def snapshot_diff(site: Site, back: int = 0) -> Differences:
    """What differs from a healthy state. `back` counts earlier healthy states, from 0 for the latest."""
    now, _ = site.tracker.look()
    olds = [(old, paths) for old in site.generations.newest_first if (paths := site.tracker.changes_since(old))]
    if not 0 <= back < len(olds):
        return Differences(generations=len(olds))
    healthy, paths = olds[back]
    found: list[Difference] = []
    for path in paths:
        if len(found) <= MOST_DIFFERENCES:
            with contextlib.suppress(LookupError):  # a power cut can cost a snapshot its newest blobs
                found += site.resources.driver(path).differences(path, now.get(path), healthy.entries.get(path))
    return Differences(
        generations=len(olds), differences=tuple(found[:MOST_DIFFERENCES]), more=len(found) > MOST_DIFFERENCES
    )
