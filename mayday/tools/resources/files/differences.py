"""Splits the difference between two versions of a file into the edits that a person made."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mayday.rules.fixes.difference import MOST_DIFFERENCES, Difference
from mayday.rules.fixes.fix import RestoreLines, SetMode
from mayday.rules.text import diff
from mayday.rules.text.encoding import Text
from mayday.tools.resources.driver import SHOWN_LINES, first_lines
from mayday.tools.resources.files.tree import Tree
from mayday.tools.snapshots.entry import Entry

MOST_FINER = 30
MOST_ALTERNATIVES = 4
Whole = Callable[[str, Entry | None, Entry | None], Difference]


def of_file(tree: Tree, path: str, now: Entry | None, healthy: Entry | None, whole: Whole) -> Iterator[Difference]:
    kinds = {entry.kind for entry in (now, healthy) if entry}
    if now and healthy and kinds <= {"file", "opaque"} and (now.mode, now.owner) != (healthy.mode, healthy.owner):
        undo = SetMode(path=path, base=now.digest, base_mode=now.mode, mode=healthy.mode, owner=healthy.owner)
        was, is_now = (f"mode {entry.mode:o}, owner {entry.owner[0]}:{entry.owner[1]}" for entry in (healthy, now))
        yield Difference(path=path, what="mode", whole_file=True, now=(is_now,), healthy=(was,), undo=undo)
    if "opaque" in kinds or (now and healthy and now.digest == healthy.digest and len(kinds) == 1):
        return
    if now and healthy and kinds == {"file"}:
        new, old = (Text.of(tree.blobs.get(entry.digest)) for entry in (now, healthy))
        if new and old and new.mark == old.mark and not _overwritten(new, old):
            pieces = diff.edits(new.lines, old.lines)
            if 0 < len(pieces) <= MOST_DIFFERENCES:
                yield from _Pair(tree, path, now, healthy, new, old).differences(pieces)
                return
    relinked = {"what": "relinked"} if now and healthy and "link" in kinds else {}
    yield whole(path, now, healthy).model_copy(update={"whole_file": True} | relinked)


def _overwritten(new: Text, old: Text) -> bool:
    """Returns whether so little of the old file is left that it counts as lost rather than edited."""
    kept, said = ({line.strip() for line in text.lines if len(line.strip()) > 2} for text in (new, old))
    return len(said) >= 4 and len(kept) < len(said) / 2 and len(kept & said) < len(said) / 5


@dataclass(frozen=True)
class _Pair:
    """One text file as it is now, and as it was when healthy."""

    tree: Tree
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
        return first_lines([self.tree.shown(self.path, line) for line in lines[:SHOWN_LINES]])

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
        if start == end or self.tree.area(self.path) != "config":
            return []
        if diff.likeness(self.new.lines[start], self.old.lines[at]) >= diff.SIMILAR:
            return []
        # The new lines may be unrelated to the lost ones, or only one of them may have replaced the lost ones.
        blocks = diff.blocks(self.new.lines, start, end)
        blocks.sort(key=lambda block: -diff.likeness(self.new.lines[block[0]], self.old.lines[at]))
        spans = [(start, start), *(blocks if len(blocks) > 1 else ())]
        return [diff.Hunk(first, last, at, source_end) for first, last in spans[:MOST_ALTERNATIVES]]

    def _move(self, first: diff.Hunk, second: diff.Hunk) -> Difference:
        """Treats moved lines as one edit. Only removing them from their new place would lose them."""
        lost, added = (self._edit(hunk) for hunk in sorted((first, second), key=lambda hunk: hunk.end - hunk.start))
        whole = self._part(diff.Hunk(first.start, second.end, first.source_start, second.source_end))
        # If the lines moved to another block they may be wanted there, so having them in both may be enough.
        finer = (lost.undo,) if lost.context != added.context else ()
        changed = {"what": "moved", "healthy": lost.healthy, "cost": added.cost + 1, "undo": whole, "finer": finer}
        return added.model_copy(update=changed)
