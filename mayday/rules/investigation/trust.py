"""An investigator's record in one category of failure."""

NEWCOMER = 0.5
RATE = 0.4


def moved(trust: float, stake: float, right: bool) -> float:
    """Returns the new trust. Being wrong costs the square of the stake, so a hedged guess costs little."""
    if right:
        return trust + RATE * stake * (1 - trust)
    return trust - RATE * stake**2 * trust
