"""All that is decided about a fix before it is tried."""

from collections.abc import Sequence
from typing import Any, Self

from mayday.rules.approval.gate import Gate, strictest
from mayday.rules.approval.review import Objection, gate_after_review
from mayday.rules.approval.risk import Risk
from mayday.rules.diagnosis.diagnosis import Layer
from mayday.rules.value import Value


class Assessment(Value):
    problem: str | None = None  # why the fix does not apply
    gate: Gate = Gate(level="never")
    part_gates: tuple[Gate, ...] = ()
    result: str = ""  # equal for two fixes that have the same effect
    irreversible: bool = False
    controllable: bool = True  # False if undoing it would not bring the failure back, so a trial would show nothing
    reloads: bool = False
    layer: Layer | None = None  # that of the files which it changes
    risk: Risk = Risk()
    objections: tuple[Objection, ...] = ()  # after the review, those that stay open
    model_reviews: bool = False  # a model is configured, and the fix has new content for it to read

    @property
    def shown(self) -> dict[str, Any]:
        """Returns what is shown beside the diff, in an approval and in the record of a trial."""
        shown = self.model_dump(mode="json", include={"gate", "irreversible", "reloads", "risk"})
        return shown | {"objections": [f"{each.claim}. {each.experiment}" for each in self.objections]}

    def after_review(self, still_open: Sequence[Objection]) -> Self:
        gate = strictest([self.gate, gate_after_review(still_open)])
        return self.model_copy(update={"gate": gate, "objections": tuple(still_open)})

    def stricter(self, *gates: Gate) -> Self:
        return self.model_copy(update={"gate": strictest([self.gate, *gates])})
