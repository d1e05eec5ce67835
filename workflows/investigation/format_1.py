"""The society of an incident that was opened under format 1, whose histories must still replay."""

from collections.abc import Sequence

from activities.investigation.auction import Auction
from mayday.rules.investigation import judge
from mayday.rules.investigation.agreement import Pool
from mayday.rules.investigation.debate import differ
from mayday.rules.investigation.hypothesis import Hypothesis
from workflows.investigation.panel import Panel
from workflows.investigation.society import Society


class Format1Society(Society):
    """It knows no agreement: it never hands over, debates the wording of a cause, and judges each hypothesis alone."""

    def _hands_over(self, staked: Sequence[Hypothesis]) -> bool:
        return False

    def _differ(self, one: Hypothesis, other: Hypothesis) -> bool:
        return differ(one, other) or (one.fix is None and one.cause != other.cause)

    async def _settled(self, ranked: list[Hypothesis], auction: Auction, panel: Panel | None) -> list[Hypothesis]:
        if not judge.diverge(ranked, auction.confidence_gap):
            return ranked
        each_alone = [Pool((each,)) for each in ranked]
        return [pool.members[0] for pool in await self._judged(each_alone, auction, panel)]
