"""Collects the bids, and seats the investigators."""

from temporalio import activity

from activities.host import Ref, host, note, stored
from mayday.investigators import BUILT_IN
from mayday.rules.auction import Bid, seat
from mayday.rules.hypothesis import Brief
from mayday.rules.value import Value
from mayday.store import learning


class Auction(Value):
    bids: tuple[Bid, ...]


@activity.defn
async def hold_auction(brief: Brief) -> Auction:
    off = host().config.current.investigators.off
    records = await stored(learning.trust_in, brief.category)
    bids = []
    for name, investigator in BUILT_IN.items():
        if name not in off:
            amount, reason = investigator.bid(brief)
            bid = Bid(investigator=name, amount=amount, reason=reason)
            if record := records.get(name):
                bid = bid.model_copy(update={"trust": record.value, "cases": record.right + record.wrong})
            bids.append(bid)
    bids = seat(bids, model_seats=0)
    text = "seated: " + (", ".join(bid.investigator for bid in bids if bid.seated) or "nobody")
    await note(
        Ref(incident=brief.incident, service=brief.service), "auction", "dispatcher", text, round=brief.round, bids=bids
    )
    return Auction(bids=tuple(bids))
