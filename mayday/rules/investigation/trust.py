"""An investigator's record in one category of failure."""

NEWCOMER = 0.5
RATE = 0.4


def moved(trust: float, stake: float, right: bool) -> float:
    """Being wrong costs by the square of the stake, so a hedged guess is cheap and a confident one is not."""
    if right:
        return trust + RATE * stake * (1 - trust)
    return trust - RATE * stake**2 * trust
