"""Finds the edits that make up an upgrade whose migration is pending, where no deploy shows which they are."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from mayday.rules.deploys import migrations, ties
from mayday.rules.diagnosis.suspicion import is_inert
from mayday.rules.fixes.difference import MOST_DIFFERENCES, Difference
from mayday.rules.fixes.fix import Restore, RestoreLines, part_id
from mayday.tools.probes.deploys import running
from mayday.tools.reading import belonging
from mayday.tools.reading.differences import differences_from
from mayday.tools.site import Site
from mayday.tools.snapshots.generations import Generation

STEPS_BACK = 4  # patrols may have recorded an upgrade as healthy, piece by piece, while the old process served on


class Upgrade(NamedTuple):
    back: int = 0  # the healthy state before it, as `snapshot_diff` counts
    edits: tuple[Difference, ...] = ()
    users: int = 0  # how many of them use one of the names themselves


def find(site: Site, missing: Collection[str], brought: Collection[str], files: Collection[str]) -> Upgrade:
    """`missing` are the names that the database lacks, and `brought` those in the new migration `files`.

    With no missing name to go by, all the new code is the upgrade. It is empty if it would undo nothing but migrations.
    """
    olds = [old for old in site.generations.newest_first if site.tracker.changes_since(old)]
    found, outlived = [Upgrade()], running.outlived(site)
    for back, old in enumerate(olds[: STEPS_BACK if missing and outlived else 1]):
        if back and outlived and olds[back - 1].at < outlived:
            break  # the healthy process had loaded that newer state
        differences = differences_from(site, old)[:MOST_DIFFERENCES]
        code = [
            each
            for each in differences
            if isinstance(each.undo, Restore | RestoreLines) and site.area(each.path) == "code" and not is_inert(each)
        ]
        others = (each for each in code if each.path not in files)
        if users := [each for each in others if not missing or _uses(site, old, each, missing, brought)]:
            seeds = [*users, *(each for each in code if each.path in files)]
            found.append(Upgrade(back, _with_ties(seeds, differences), len(users)))
    return max(found, key=lambda each: len(each.edits))


def _uses(site: Site, old: Generation, edit: Difference, missing: Collection[str], brought: Collection[str]) -> bool:
    """A migration also names old tables, so one of its names counts only in a file that did not have it."""
    now, then = (belonging.lines_of(site, state.get(edit.path)) for state in (site.tracker.latest, old.entries))
    piece = belonging.piece_of(site, edit, now, then)
    new, replaced, before = (migrations.stems(ties.names_in(lines)) for lines in (piece.now, piece.healthy, then))
    return bool((new - replaced) & migrations.stems(missing) or (new - before) & migrations.stems(brought))


def _with_ties(seeds: Sequence[Difference], differences: Sequence[Difference]) -> tuple[Difference, ...]:
    by_id = {part_id(each.undo): each for each in differences}
    group = [part_id(each.undo) for each in seeds]
    for key in group:  # the list grows as it is read
        near = (other for other, each in by_id.items() if key in each.needs or other in by_id[key].needs)
        group += [other for other in near if other not in group]
    return tuple(each for key, each in by_id.items() if key in group)
