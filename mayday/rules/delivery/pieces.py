"""Splits a bad commit into groups of edits, so that a fix can revert some and keep the others."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from mayday.rules.deploys import ties
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.text.diff import Hunk

Names = Mapping[str, Collection[str]]


class Piece(NamedTuple):
    """One stretch of lines that a commit changed. Without a hunk, it is all that the commit did to the file."""

    path: str
    added: Sequence[str]
    removed: Sequence[str]
    hunk: Hunk | None = None  # counted in the commit's version; its source is the parent's


def groups(pieces: Sequence[Piece], now: Names, healthy: Names) -> list[tuple[int, ...]]:
    """Joins the pieces that belong together, so that no revert leaves code using a name which is gone.

    `now` and `healthy` hold the names in each changed file, with the commit and without it.
    """
    edits = [
        ties.TiedEdit(
            path=piece.path,
            now=piece.added,
            healthy=piece.removed,
            is_code=True,
            is_shared=any(line[:1].strip() for line in (*piece.added, *piece.removed)),
            whole_file=piece.hunk is None,
        )
        for piece in pieces
    ]
    found: list[set[int]] = []
    for at, needed in enumerate(ties.ties(edits, now, healthy)):
        members = {at, *needed}
        joined = members.union(*(group for group in found if group & members))
        found = [*(group for group in found if not group & members), joined]
    return sorted(tuple(sorted(group)) for group in found)


def is_pointed_at(piece: Piece, clues: Clues, failing_lines: Collection[tuple[str, str]]) -> bool:
    """`failing_lines` are the path and the text of each line that an error gives by its number."""
    if any((piece.path, line.strip()) in failing_lines for line in piece.added if line.strip()):
        return True
    return not (ties.names_in(piece.added) ^ ties.names_in(piece.removed)).isdisjoint(clues.quoted)
