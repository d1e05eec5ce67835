"""The `snapshot_diff` tool."""

import os
from collections.abc import Iterator

from mayday.rules import diff
from mayday.rules.fix import ROW, Restore, RestoreLines, SetMode
from mayday.tools import render
from mayday.tools.evidence import Difference, Differences
from mayday.tools.files import Entry
from mayday.tools.generations import differing
from mayday.tools.site import Site
from mayday.tools.text import Text

MOST_DIFFERENCES = 300
MOST_FINER = 30
SHOWN_LINES = 8


def snapshot_diff(site: Site, back: int = 0) -> Differences:
    """What differs from a healthy state. `back` counts earlier healthy states, from 0 for the latest."""
    now, _ = site.tracker.look()
    olds = [old.entries for old in site.generations.newest_first if differing(old.entries, now)]
    if not 0 <= back < len(olds):
        return Differences(generations=len(olds))
    found: list[Difference] = []
    for path in differing(olds[back], now):
        unread = path.startswith(ROW) and site.tracker.problem
        unwatched = path not in now and not path.startswith(ROW) and os.path.lexists(site.root / path)
        if not unread and not unwatched and len(found) <= MOST_DIFFERENCES:
            try:
                found += _of(site, path, now.get(path), olds[back].get(path))
            except LookupError:  # a power cut can cost a snapshot its newest blobs
                continue
    return Differences(
        generations=len(olds), differences=tuple(found[:MOST_DIFFERENCES]), more=len(found) > MOST_DIFFERENCES
    )


def _short(lines: list[str] | None) -> tuple[str, ...]:
    return tuple(line[:200] for line in (lines or [])[:SHOWN_LINES])


def _of(site: Site, path: str, now: Entry | None, healthy: Entry | None) -> Iterator[Difference]:
    kinds = {entry.kind for entry in (now, healthy) if entry}
    if now and healthy and kinds <= {"file", "opaque"} and (now.mode, now.owner) != (healthy.mode, healthy.owner):
        undo = SetMode(path=path, base=now.digest, base_mode=now.mode, mode=healthy.mode, owner=healthy.owner)
        was, is_now = (f"mode {entry.mode:o}, owner {entry.owner[0]}:{entry.owner[1]}" for entry in (healthy, now))
        yield Difference(path=path, what="mode", now=(is_now,), healthy=(was,), undo=undo)
    if "opaque" in kinds or (now and healthy and now.digest == healthy.digest and len(kinds) == 1):
        return
    if now and healthy and kinds == {"file"}:
        new, old = (Text.of(site.blobs.get(entry.digest)) for entry in (now, healthy))
        if new and old and new.mark == old.mark and not _overwritten(new, old):
            pieces = diff.edits(new.lines, old.lines)
            if 0 < len(pieces) <= MOST_DIFFERENCES:
                yield from (_edit(site, path, now, healthy, new, old, piece) for piece in pieces)
                return
    lines = render.shown_lines(site, path, now)
    yield Difference(
        path=path,
        what="added" if healthy is None else "lost" if now is None else "relinked" if "link" in kinds else "changed",
        now=_short(lines),
        healthy=_short(render.shown_lines(site, path, healthy)),
        cost=max(1, len(lines or [])),
        undo=Restore(path=path, base=now and now.digest, source=healthy and healthy.digest),
    )


def _overwritten(new: Text, old: Text) -> bool:
    """So little of the old file is left that it was lost, not edited."""
    kept, said = ({line.strip() for line in text.lines if len(line.strip()) > 2} for text in (new, old))
    return len(said) >= 4 and len(kept) < len(said) / 2 and len(kept & said) < len(said) / 5


def _edit(site: Site, path: str, now: Entry, healthy: Entry, new: Text, old: Text, hunk: diff.Hunk) -> Difference:
    def part(piece: diff.Hunk) -> RestoreLines:
        return RestoreLines(path=path, base=now.digest, source=healthy.digest, **piece._asdict())

    def shown(lines: list[bytes]) -> tuple[str, ...]:
        return _short([render.shown(site, path, line) for line in lines[:SHOWN_LINES]])

    start, end, at, source_end = hunk
    finer: list[diff.Hunk] = []
    if at == source_end:
        finer = [diff.Hunk(first, last, at, at) for first, last in diff.inner_blocks(new.lines, start, end)]
    elif start < end and site.area(path) == "config" and diff.likeness(new.lines[start], old.lines[at]) < diff.SIMILAR:
        finer = [
            diff.Hunk(start, start, at, source_end)
        ]  # the new lines may only happen to stand where these were lost
    return Difference(
        path=path,
        line=start + 1,
        what="added" if at == source_end else "lost" if start == end else "changed",
        now=shown(new.lines[start:end]),
        healthy=shown(old.lines[at:source_end]),
        context=shown(diff.enclosing(new.lines[:start], (new.lines[start:end] or old.lines[at:])[0])),
        cost=max(1, sum(bool(line.strip()) for line in new.lines[start:end])),
        undo=part(hunk),
        finer=tuple(map(part, finer)) if len(finer) <= MOST_FINER else (),
    )
