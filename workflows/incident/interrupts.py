"""What can cut a round short."""

from mayday.rules.health import Health


class Interrupt(Exception):
    pass


class Passing(Interrupt):
    """The checks pass, through no fix of Mayday's."""


class Moved(Interrupt):
    """What the round knew is out of date."""


class Paused(Interrupt):
    pass


class GaveUp(Interrupt):
    """Nothing healed it, or the budget is spent."""


class Stuck(Interrupt):
    """A revert failed, or an action's outcome is unknown."""


class Closed(Interrupt):
    """The store says that this incident has ended: its workflow was reset, or started twice."""


class TakenOver(Interrupt):
    """A person has it. The argument is their name."""


class Superseded(Interrupt):
    """The checks passed, and now fail for another cause."""

    def __init__(self, health: Health) -> None:
        self.health = health
