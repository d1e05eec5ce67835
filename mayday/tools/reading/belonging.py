"""Which edits belong to a deploy, and which belong together."""

import contextlib
import re

from mayday.rules.deploys import ties
from mayday.rules.fixes.difference import Difference
from mayday.rules.fixes.fix import Restore, RestoreLines, part_id
from mayday.rules.text.encoding import Text, decode
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Entry, same
from mayday.tools.snapshots.generations import Generation

MOST_TIED = 300  # more edits than these are searched as they are
_FUNCTION = re.compile(r"\b(def|function|func|fn)\b|=>")


def deployed_files(site: Site, healthy: Generation, paths: list[str]) -> dict[str, list[range]]:
    """Those of the paths that a deploy has changed since that generation, each with the lines edited after it."""
    now, files = site.tracker.latest, [path for path in paths if site.resources.is_file(path)]
    found: dict[str, list[range]] = {}
    for driver in site.resources.deploys:
        for path in (path for path in paths if path.startswith(driver.prefix)):
            if (old := healthy.entries.get(path)) and not same(old, now.get(path)):
                with contextlib.suppress(LookupError):
                    found = driver.own_edits(path, old, now.get(path), files) | found
    return found


def is_own_edit(difference: Difference, edited: list[range] | None) -> bool:
    """`edited` is None for a file that no deploy has changed."""
    undo = difference.undo
    if edited is None:
        return True
    return isinstance(undo, RestoreLines) and any(
        max(undo.start, span.start) < min(undo.end, span.stop) or undo.start == span.start for span in edited
    )


def tied(site: Site, healthy: Generation, differences: list[Difference]) -> list[Difference]:
    """Gives each difference the ids of the parts that must be undone with it."""
    edits = [each for each in differences if isinstance(each.undo, Restore | RestoreLines)]
    if not 1 < len(edits) <= MOST_TIED or all(site.area(each.path) != "code" for each in edits):
        return differences
    paths = {each.path for each in edits}
    now, then = (
        {path: lines_of(site, state.get(path)) for path in paths} for state in (site.tracker.latest, healthy.entries)
    )
    pieces = [piece_of(site, each, now[each.path], then[each.path]) for each in edits]
    names = ({path: ties.names_in(lines) for path, lines in side.items()} for side in (now, then))
    needs = {
        each.undo: tuple(part_id(edits[at].undo) for at in sorted(others))
        for each, others in zip(edits, ties.ties(pieces, *names), strict=True)
    }
    return [each.model_copy(update={"needs": needs.get(each.undo, ())}) for each in differences]


def lines_of(site: Site, entry: Entry | None) -> list[str]:
    with contextlib.suppress(LookupError):
        if entry and entry.kind == "file" and (text := Text.of(site.blobs.get(entry.digest))):
            return [decode(line).rstrip() for line in text.lines]
    return []


def piece_of(site: Site, difference: Difference, now: list[str], then: list[str]) -> ties.TiedEdit:
    undo, is_code = difference.undo, site.area(difference.path) == "code"
    if not isinstance(undo, RestoreLines):
        return ties.TiedEdit(difference.path, now, then, is_code, is_shared=True, whole_file=not (now and then))
    is_shared = not any(map(_FUNCTION.search, difference.context))
    lines = now[undo.start : undo.end], then[undo.source_start : undo.source_end]
    return ties.TiedEdit(difference.path, *lines, is_code, is_shared)
