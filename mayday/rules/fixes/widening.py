"""Widens a fix that passed its trial but failed its soak. A slow fault can make the search cut a needed part."""

from collections.abc import Sequence

from mayday.rules.approval.gate import Gate
from mayday.rules.fixes.fix import Edit, Fix, Part, RestoreLines
from mayday.rules.fixes.search import Piece

# An outside cause may have failed the soak. The added parts would then discard somebody's work for nothing.
WIDENED = Gate(
    level="approve", reasons=("a smaller fix did not hold, and no trial shows that the added parts are needed",)
)


def _touch(one: Part, other: Part) -> bool:
    if not isinstance(one, Edit | RestoreLines) or not isinstance(other, Edit | RestoreLines):
        return False
    return one.path == other.path and one.start <= other.end and other.start <= one.end


def widened(cure: Fix, pieces: Sequence[Piece]) -> Fix | None:
    """Adds the parts that the errors point at, and the rest of each run of edited lines.

    Returns None if that adds nothing.
    """
    taken = {part for part, lead in pieces if lead.named or not {part, *lead.finer}.isdisjoint(cure.parts)}
    edge = taken
    while edge := {part for part, _ in pieces if part not in taken and any(_touch(part, each) for each in edge)}:
        taken = taken | edge
    wider = Fix(parts=tuple(part for part, lead in pieces if part in taken and (part in cure.parts or not lead.inert)))
    return None if wider.id == cure.id else wider
