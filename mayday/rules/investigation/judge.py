"""The Judge rules on the order of trials. It cannot declare a cure, and what it rejects is only tried last."""

from collections.abc import Collection, Sequence
from itertools import combinations

from mayday.rules.investigation.debate import differ
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.value import Value

MOST_HEARD = 6
FAINT = 0.1  # a stake this small is tried last, and starts no debate or ruling


class Opinion(Value):
    """The order in which to trial the hypotheses, by their numbers, and those that you reject."""

    order: tuple[int, ...]
    rejected: tuple[int, ...] = ()
    reason: str = ""


class Judgement(Value):
    order: tuple[int, ...]  # every place in the auction's order, once; the rejected are last
    rejected: tuple[int, ...] = ()
    reason: str
    by_model: bool = False


def heard(ranked: Sequence[Hypothesis]) -> list[int]:
    """Returns the positions of the hypotheses that the Judge rules on."""
    return [at for at, each in enumerate(ranked) if each.fix is not None and each.confidence > FAINT][:MOST_HEARD]


def diverge(ranked: Sequence[Hypothesis], gap: float) -> bool:
    """Returns whether two investigators back different fixes with confidences that are more than `gap` apart."""
    return any(
        one.investigator != other.investigator
        and differ(one, other)
        and round(abs(one.confidence - other.confidence), 6) > gap
        for one, other in combinations([ranked[at] for at in heard(ranked)], 2)
    )


def _usable(opinion: Opinion, count: int) -> bool:
    named = {*opinion.order, *opinion.rejected}
    return bool(named) and named <= set(range(1, count + 1)) and len(set(opinion.order)) == len(opinion.order)


def _actions_held_back(ranked: Sequence[Hypothesis], order: list[int], movable: Collection[int]) -> list[int]:
    """Keeps each action behind the fixes that the auction put before it, because an action may be irreversible."""
    for action in sorted(at for at in order if (fix := ranked[at].fix) and fix.actions):
        ahead = [order.index(at) for at in movable if at < action]
        if ahead and max(ahead) > order.index(action):
            order.remove(action)
            order.insert(max(ahead), action)
    return order


def rule(ranked: Sequence[Hypothesis], dismissed: Collection[int], opinion: Opinion | None = None) -> Judgement:
    """Orders the trials.

    `dismissed` holds the positions of the hypotheses that the facts contradict. The opinion numbers the hypotheses in
    `heard` from 1.
    """
    places = heard(ranked)
    opinion = opinion if opinion and _usable(opinion, len(places)) else None
    first = [places[number - 1] for number in opinion.order] if opinion else []
    rejected = {*dismissed, *(places[number - 1] for number in (opinion.rejected if opinion else ()))}
    order = [at for at in dict.fromkeys([*first, *range(len(ranked))]) if at not in rejected] + sorted(rejected)
    movable = [at for at in places if at not in dismissed]
    by_facts = "by stake and record" + ("; a refuted fix, or one with no evidence, goes last" if dismissed else "")
    return Judgement(
        order=tuple(_actions_held_back(ranked, order, movable)),
        rejected=tuple(sorted(rejected)),
        reason=(opinion.reason or "it gave no reason") if opinion else by_facts,
        by_model=opinion is not None,
    )
