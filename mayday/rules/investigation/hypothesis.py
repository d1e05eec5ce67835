"""What investigators are told, and what they stake."""

from typing import Literal

from pydantic import Field

from mayday.rules.diagnosis.diagnosis import Diagnosis, Layer
from mayday.rules.fixes.fix import Fix, Part
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.health import Health
from mayday.rules.value import Value

# Why a hypothesis deserves a live trial: a change since the service was healthy, an error that names the place, a case
# file for this same failure, a probe's finding, or tool calls that a model cites.
Grounds = Literal["change", "error", "case", "finding", "evidence"]


class Precedent(Value):
    """A case file, as a brief quotes it."""

    incident: str
    cause: str
    fix: Fix
    failed: tuple[str, ...] = ()
    same_errors: bool = False  # the errors match too, not only the failing checks


class Brief(Value):
    incident: str
    service: str
    round: int
    category: str
    health: Health
    errors: tuple[str, ...] = ()
    changed: int = 0  # files and rows that differ from the newest healthy generation that differs at all
    precedents: tuple[Precedent, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    notes: tuple[str, ...] = ()  # alerts, and people's hints and reasons
    reopened: tuple[str, ...] = ()  # ids of fixes that were tried before the service changed, or a person asked anew
    diagnosis: Diagnosis | None = None  # None in an incident that was opened under format 1

    @property
    def refuted(self) -> dict[str, int]:
        """The fixes that are not worth proposing again, each with its trial."""
        standing = (each for each in self.attempts if each.fix.id not in self.reopened)
        return {each.fix.id: each.number for each in standing if each.verdict == "refuted"}


class Lead(Value):
    """What an investigator knows of one part, which guides cutting the fix down."""

    named: bool = False  # the errors point at it
    hinted: bool = False  # the errors name its file
    inert: bool = False  # comments or blank lines only
    cost: int = 1  # lines of somebody's work that it discards
    finer: tuple[Part, ...] = ()  # smaller parts that may do in its place
    needs: tuple[str, ...] = ()  # the ids of the parts that every cut with this part must include


class Hypothesis(Value):
    investigator: str
    cause: str
    confidence: float = Field(ge=0, le=1)
    evidence: tuple[str, ...] = ()  # ids of tool calls
    fix: Fix | None = None  # its parts, likeliest first; None if the cause has no fix within reach
    leads: tuple[Lead, ...] = ()  # one for each part, or none
    grounds: Grounds | None = None  # None for a guess, which is never tried unasked on the live service
    layer: Layer | None = None  # where it places the cause, if its fix does not tell
    next: tuple[str, ...] = ()  # what a person can do, if it has no fix

    @property
    def is_known_cure(self) -> bool:
        """An earlier incident cut this fix down and kept it, and the very lines that it replaced are back."""
        return self.investigator == "recall" and self.fix is not None and bool(self.fix.changes)

    def loses_its_cause_in(self, fix: Fix) -> bool:
        """Whether `fix` keeps edits of this hypothesis and none of its host remedies, so the host was not the cause."""
        return self.fix is not None and bool(self.fix.remedies and fix.changes and not fix.remedies)
