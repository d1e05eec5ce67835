"""The `snapshot_diff` tool."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from mayday.rules.fixes.fix import ROW, Restore, RestoreLines, SetMode
from mayday.rules.text import diff
from mayday.rules.text.encoding import Text
from mayday.tools.api.evidence import Difference, Differences
from mayday.tools.planning import render
from mayday.tools.resources.files.tree import Entry
from mayday.tools.site import Site
from mayday.tools.snapshots.generations import differing

MOST_DIFFERENCES = 300
MOST_FINER = 30
MOST_ALTERNATIVES = 4
SHOWN_LINES = 8


def snapshot_diff(site: Site, back: int = 0) -> Differences:
    """What differs from a healthy state. `back` counts earlier healthy states, from 0 for the latest."""
    now, _ = site.tracker.look()
    olds = [old.entries for old in site.generations.newest_first if differing(old.entries, now)]
    if not 0 <= back < len(olds):
        return Differences(generations=len(olds))
    found: list[Difference] = []
    for path in differing(olds[back], now):
        unread = path.startswith(ROW) and (site.tracker.problem or not site.area(path))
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
                yield from _Pair(site, path, now, healthy, new, old).differences(pieces)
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


@dataclass(frozen=True)
class _Pair:
    """One text file as it is now, and as it was when healthy."""

    site: Site
    path: str
    now: Entry
    healthy: Entry
    new: Text
    old: Text

    def differences(self, pieces: list[diff.Hunk]) -> Iterator[Difference]:
        at = 0
        while at < len(pieces):
            pair = pieces[at : at + 2]
            moved = len(pair) == 2 and diff.is_move(self.new.lines, self.old.lines, *pair)
            yield self._move(*pair) if moved else self._edit(pair[0])
            at += 1 + moved

    def _part(self, hunk: diff.Hunk) -> RestoreLines:
        return RestoreLines(path=self.path, base=self.now.digest, source=self.healthy.digest, **hunk._asdict())

    def _shown(self, lines: list[bytes]) -> tuple[str, ...]:
        return _short([render.shown(self.site, self.path, line) for line in lines[:SHOWN_LINES]])

    def _edit(self, hunk: diff.Hunk) -> Difference:
        start, end, at, source_end = hunk
        new, old, finer = self.new.lines, self.old.lines, self._finer(hunk)
        return Difference(
            path=self.path,
            line=start + 1,
            what="added" if at == source_end else "lost" if start == end else "changed",
            now=self._shown(new[start:end]),
            healthy=self._shown(old[at:source_end]),
            context=self._shown(diff.enclosing(new[:start], (new[start:end] or old[at:])[0])),
            cost=max(1, sum(bool(line.strip()) for line in new[start:end])),
            undo=self._part(hunk),
            finer=tuple(map(self._part, finer)) if len(finer) <= MOST_FINER else (),
        )

    def _finer(self, hunk: diff.Hunk) -> list[diff.Hunk]:
        start, end, at, source_end = hunk
        if at == source_end:
            return [diff.Hunk(first, last, at, at) for first, last in diff.inner_blocks(self.new.lines, start, end)]
        if start == end or self.site.area(self.path) != "config":
            return []
        if diff.likeness(self.new.lines[start], self.old.lines[at]) >= diff.SIMILAR:
            return []
        # The new lines may only happen to stand where these were lost, or only one of them may have replaced these.
        blocks = diff.blocks(self.new.lines, start, end)
        blocks.sort(key=lambda block: -diff.likeness(self.new.lines[block[0]], self.old.lines[at]))
        spans = [(start, start), *(blocks if len(blocks) > 1 else ())]
        return [diff.Hunk(first, last, at, source_end) for first, last in spans[:MOST_ALTERNATIVES]]

    def _move(self, first: diff.Hunk, second: diff.Hunk) -> Difference:
        """One edit, as taking the lines out of their new place alone would lose them."""
        lost, added = (self._edit(hunk) for hunk in sorted((first, second), key=lambda hunk: hunk.end - hunk.start))
        whole = self._part(diff.Hunk(first.start, second.end, first.source_start, second.source_end))
        # In another block they may be wanted, and it may do to have them in both.
        finer = (lost.undo,) if lost.context != added.context else ()
        changed = {"what": "moved", "healthy": lost.healthy, "cost": added.cost + 1, "undo": whole, "finer": finer}
        return added.model_copy(update=changed)
