"""All that is decided about a fix before it is tried."""

from typing import Any

from mayday.rules.gate import Gate
from mayday.rules.value import Value


class Assessment(Value):
    problem: str | None = None  # why it does not apply
    gate: Gate = Gate(level="never")
    part_gates: tuple[Gate, ...] = ()
    result: str = ""  # the same for two fixes that do the same
    irreversible: bool = False
    reloads: bool = False

    @property
    def shown(self) -> dict[str, Any]:
        """What stands beside the diff, in an approval and in the record of a trial."""
        return self.model_dump(mode="json", exclude={"problem", "part_gates", "result"})
