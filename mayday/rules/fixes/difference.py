"""One edit since a healthy generation."""

from mayday.rules.fixes.fix import Part
from mayday.rules.value import Value

MOST_DIFFERENCES = 1000  # a fix with more parts would not fit into a workflow's payloads
MOST_DISCARDED = 30  # lines that one part may replace unasked, since a search cannot look inside a part


class Difference(Value):
    """One edit since a healthy generation, and the part that undoes it."""

    path: str
    line: int = 0  # counted from 1 in the file as it is now; 0 for a whole file or row
    what: str
    whole_file: bool = False
    now: tuple[str, ...] = ()
    healthy: tuple[str, ...] = ()
    context: tuple[str, ...] = ()  # the lines that open the blocks around it
    cost: int = 1
    proved_bad: bool = False  # undoing it would bring back what an earlier incident had to take out
    undo: Part
    finer: tuple[Part, ...] = ()
    needs: tuple[str, ...] = ()  # the ids of the parts that must be undone with it

    @property
    def place(self) -> str:
        name = getattr(self.undo, "label", "") or self.path
        return f"{name}:{self.line}" if self.line else name
