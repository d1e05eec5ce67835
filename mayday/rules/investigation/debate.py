"""Who attacks whom, and which evidence stands."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from mayday.rules.investigation.hypothesis import Hypothesis


def differ(one: Hypothesis, other: Hypothesis) -> bool:
    """Two who find no fix in reach agree, however each words the cause."""
    return (one.fix and one.fix.id) != (other.fix and other.fix.id)


def pairings(
    debaters: Sequence[Hypothesis],
    ranked: Sequence[Hypothesis],
    disagree: Callable[[Hypothesis, Hypothesis], bool] = differ,
) -> list[tuple[Hypothesis, Hypothesis]]:
    """Pairs each debater with a rival to attack: the least attacked so far, and among those the best ranked."""
    attacked: Counter[str] = Counter()
    pairs = []
    for own in debaters:
        rivals = [other for other in ranked if other.investigator != own.investigator and disagree(own, other)]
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
