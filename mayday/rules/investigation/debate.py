"""Who attacks whom, and which evidence stands."""

from collections import Counter
from collections.abc import Mapping, Sequence

from mayday.rules.investigation.hypothesis import Hypothesis


def differ(one: Hypothesis, other: Hypothesis) -> bool:
    if one.fix is not None and other.fix is not None:
        return one.fix.id != other.fix.id
    return (one.fix, one.cause) != (other.fix, other.cause)


def pairings(debaters: Sequence[Hypothesis], ranked: Sequence[Hypothesis]) -> list[tuple[Hypothesis, Hypothesis]]:
    """Pairs each debater with a rival to attack: the least attacked so far, and among those the best ranked."""
    attacked: Counter[str] = Counter()
    pairs = []
    for own in debaters:
        rivals = [other for other in ranked if other.investigator != own.investigator and differ(own, other)]
        if rivals:
            target = min(rivals, key=lambda rival: attacked[rival.investigator])
            attacked[target.investigator] += 1
            pairs.append((own, target))
    return pairs


def strike(cited: Sequence[str], real: Mapping[str, str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Splits the cited evidence into real calls and struck-out names.

    `real` maps each name of a real call to its id.
    """
    kept = dict.fromkeys(real[name] for name in cited if name in real)
    return tuple(kept), tuple(dict.fromkeys(name for name in cited if name not in real))
