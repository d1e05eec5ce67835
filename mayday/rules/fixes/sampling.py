"""How many checks in a row must pass before luck is ruled out."""

from typing import NamedTuple

LUCK = 0.002  # the chance that a service which still fails as often as before passes that many
SOLID = 4  # so many failures with no pass between them show a solid failure
ENOUGH_FAILURES = 10  # for the rate of an intermittent one
MOST_SAMPLES = 200
MOST_PASSES = 400


class Tally(NamedTuple):
    """Samples of a failing service. They are taken afresh, since those that opened the incident were bound to fail."""

    failures: int = SOLID
    samples: int = SOLID

    @property
    def is_intermittent(self) -> bool:
        return 0 < self.failures < self.samples

    @property
    def is_enough(self) -> bool:
        solid = self.failures == self.samples >= SOLID
        return solid or self.failures >= ENOUGH_FAILURES or self.samples >= MOST_SAMPLES

    def plus(self, passes: int = 0, failures: int = 0) -> "Tally":
        return Tally(self.failures + failures, self.samples + passes + failures)

    def passes_needed(self, attempt: int = 1) -> int:
        """This is Fisher's exact test. Each further `attempt` at a run of passes gets a smaller share of the luck."""
        chance, passes = 1.0, 0
        while chance > LUCK / attempt**2 and passes <= MOST_PASSES:
            passes += 1
            chance *= (self.samples - self.failures + passes) / (self.samples + passes)
        return passes

    @property
    def is_too_rare(self) -> bool:
        """No run of passes that Mayday is willing to wait for could prove a fix."""
        return self.passes_needed() > MOST_PASSES
