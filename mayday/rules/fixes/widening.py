"""What to try when a fix passed its trial but not its soak: a fault that builds up slowly fools the cutting down."""

from collections.abc import Sequence

from mayday.rules.approval.gate import Gate
from mayday.rules.fixes.fix import Edit, Fix, Part, RestoreLines
from mayday.rules.fixes.search import Piece

# Something outside may have broken that soak, and then the added parts would discard somebody's work for nothing.
WIDENED = Gate(
    level="approve", reasons=("a smaller fix did not hold, and no trial shows that the added parts are needed",)
)


def _touch(one: Part, other: Part) -> bool:
    if not isinstance(one, Edit | RestoreLines) or not isinstance(other, Edit | RestoreLines):
        return False
    return one.path == other.path and one.start <= other.end and other.start <= one.end


def widened(cure: Fix, pieces: Sequence[Piece]) -> Fix | None:
    """With the parts that the errors point at, and the rest of each run of edited lines. None if that adds nothing."""
    taken = {part for part, lead in pieces if lead.named or not {part, *lead.finer}.isdisjoint(cure.parts)}
    edge = taken
    while edge := {part for part, _ in pieces if part not in taken and any(_touch(part, each) for each in edge)}:
        taken = taken | edge
    wider = Fix(parts=tuple(part for part, lead in pieces if part in taken and (part in cure.parts or not lead.inert)))
    return None if wider.id == cure.id else wider
