"""Decides which investigators take part, and whose fix is tried first."""

from collections.abc import Sequence

from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.investigation.trust import NEWCOMER
from mayday.rules.value import Value


class Bid(Value):
    investigator: str
    amount: float  # how well the failure suits its tools, from 0 to 1
    reason: str
    trust: float = NEWCOMER
    cases: int = 0  # incidents of this category in which its trust moved
    model: bool = False
    seated: bool = False

    @property
    def weight(self) -> float:
        return 0.5 + self.trust

    @property
    def score(self) -> float:
        return self.amount * self.weight


def seat(bids: Sequence[Bid], model_seats: int) -> list[Bid]:
    """Returns the winning bids, best first.

    Every built-in bidder wins, as it costs nothing. Models compete for seats.
    """
    ranked = sorted(bids, key=lambda bid: (-bid.score, bid.investigator))
    models = [bid for bid in ranked if bid.model and bid.amount > 0]
    winners = models[:model_seats]
    if all(bid.cases for bid in winners):
        winners += [bid for bid in models if not bid.cases][:1]  # or a newcomer could never earn a record
    return [bid.model_copy(update={"seated": bid in winners if bid.model else bid.amount > 0}) for bid in ranked]


def staged(bids: Sequence[Bid]) -> tuple[list[Bid], tuple[str, ...]]:
    """Leaves only the best model seated. Returns the bids, and the names of the other winners, who wait."""
    waiting = tuple(bid.investigator for bid in bids if bid.model and bid.seated)[1:]
    return [bid.model_copy(update={"seated": False}) if bid.investigator in waiting else bid for bid in bids], waiting


def unsupported(hypothesis: Hypothesis, bids: Sequence[Bid]) -> bool:
    """Returns whether this is a model's claim that cites no real tool call."""
    return not hypothesis.evidence and any(bid.model and bid.investigator == hypothesis.investigator for bid in bids)


def trial_order(hypotheses: Sequence[Hypothesis], bids: Sequence[Bid]) -> list[Hypothesis]:
    """Puts a known cure first, then sorts by stake weighted by record.

    Unsupported claims go last, whatever the stake.
    """
    weights = {bid.investigator: bid.weight for bid in bids}
    places = {bid.investigator: place for place, bid in enumerate(bids)}
    return sorted(
        hypotheses,
        key=lambda held: (
            unsupported(held, bids),
            not held.is_known_cure,
            -held.confidence * weights.get(held.investigator, 1),
            places.get(held.investigator, 0),
        ),
    )
