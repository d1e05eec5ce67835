"""What the tools that take a fix back to the repository return. No text here holds a secret."""

from mayday.rules.delivery.drift import Branch, Culprit, Drift, DriftState
from mayday.rules.value import Value


class Drifting(Value):
    drift: Drift | None = None


class DriftStates(Value):
    states: tuple[DriftState, ...]


class Delivered(Value):
    """The outcome of one step. With neither a result nor a problem, the step does not apply to this service."""

    culprit: Culprit | None = None
    branch: Branch | None = None
    request: str | None = None
    problem: str | None = None
    final: bool = False  # trying again cannot cure the problem
    needless: bool = False  # the repository has nothing that the fix would change
