"""A diagnosis in words. The page, the terminal, notices and postmortems all take theirs from here."""

from dataclasses import dataclass
from typing import Any

from mayday.rules.diagnosis.diagnosis import Diagnosis

HINT_ON_RECORD = "No model is configured, so a hint only goes on the record: the built-in investigators cannot read it."
_BASES = {
    "findings": "",
    "model": "A model drew this from the evidence, and no trial has proven it.",
    "proof": "The fix that healed the service bears this out.",
}


@dataclass(frozen=True)
class Explanation:
    layer: str
    summary: str
    basis: str  # a sentence about how far to trust the summary, or nothing
    error: str
    error_label: str
    changed: tuple[str, ...]  # never empty: if nothing changed, or Mayday cannot tell, it says so
    next: tuple[str, ...]
    also: tuple[str, ...]  # the findings that do not lead

    @property
    def headline(self) -> str:
        return f"Diagnosis ({self.layer}): {self.summary}"

    @property
    def sections(self) -> list[tuple[str, tuple[str, ...]]]:
        """What follows the headline, the most useful first."""
        sections = [
            (self.error_label, (self.error,) if self.error else ()),
            ("Changed", self.changed),
            ("Next", self.next),
            ("Also found", self.also),
        ]
        return [(label, items) for label, items in sections if items]


def explain(stored: Diagnosis | dict[str, Any] | None, status: str = "") -> Explanation | None:
    """Returns None if there is no diagnosis. An incident that has ended well gets no next steps."""
    if not stored:
        return None
    diagnosis = Diagnosis.model_validate(stored)
    count = diagnosis.error_count
    unchanged = (
        "Nothing that Mayday watches has changed since the service was healthy."
        if diagnosis.baseline
        else "Mayday cannot tell, because it has never seen the service healthy."
    )
    return Explanation(
        layer=diagnosis.layer,
        summary=diagnosis.summary,
        basis=_BASES[diagnosis.basis],
        error=diagnosis.error or "",
        error_label=f"Error, logged {'once' if count == 1 else f'{count:,} times'}" if count else "Error",
        changed=diagnosis.changed or (unchanged,),
        next=() if status in ("resolved", "recovered") else diagnosis.next,
        also=tuple(each.summary for each in diagnosis.findings if each.summary not in diagnosis.summary),
    )
