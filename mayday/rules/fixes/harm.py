"""What Mayday's own trials have cost a service."""

from mayday.rules.approval.gate import Gate
from mayday.rules.value import Value

MOST_WORSE_TRIALS = 2  # after so many, a person is asked before each further trial
AFTER_HARM = Gate(level="ask-first", reasons=("two trials made the service worse, so each further trial is up to you",))


class Harm(Value):
    restarts: int = 0  # the reloads and actions that Mayday ran on the live service
    seconds: float = 0  # for which a check that passed before a trial failed during it
    worse_trials: int = 0  # live trials that left such a check failing
    irreversible: tuple[str, ...] = ()  # what ran and cannot be taken back

    @property
    def text(self) -> str:
        """Whole sentences for a person."""
        said = (
            [f"Mayday ran {self.restarts} {'restart or action' if self.restarts == 1 else 'restarts or actions'}."]
            if self.restarts
            else []
        )
        if self.seconds:
            said.append(f"Its trials made checks that had passed fail for {self.seconds:g} s.")
        if self.irreversible:
            said.append(f"It cannot take back: {', '.join(self.irreversible)}.")
        return " ".join(said) or "Mayday restarted nothing."
