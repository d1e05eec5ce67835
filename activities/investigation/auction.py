"""Collects the investigators' bids, and chooses who takes part in the round."""

from temporalio import activity

from activities.host import Ref, host, note, stored
from mayday.investigators import BUILT_IN
from mayday.models import roles
from mayday.rules import events
from mayday.rules.investigation.auction import Bid, seat
from mayday.rules.investigation.hypothesis import Brief
from mayday.rules.value import Value
from mayday.store.incident import learning


class Auction(Value):
    """The bids, and the settings that this round goes by."""

    bids: tuple[Bid, ...]
    reserve: bool = False  # models would bid, and are kept back until they are needed
    debate: bool = False
    patience: float = 0
    confidence_gap: float = 1

    def seated(self, model: bool) -> list[str]:
        return [bid.investigator for bid in self.bids if bid.seated and bid.model == model]


async def _hold(brief: Brief, with_models: bool) -> Auction:
    config, service = host().config.current, host().service(brief.service)
    built_in = {name: each.bid(brief) for name, each in BUILT_IN.items() if name not in config.investigators.off}
    models = {name: roles.bid(name, service, brief.category) for name in roles.enlisted(config)}
    records = await stored(learning.trust_in, brief.category)
    bids = []
    for name, (amount, reason) in (built_in | (models if with_models else {})).items():
        bid = Bid(investigator=name, amount=amount, reason=reason, model=name in models)
        if record := records.get(name):
            bid = bid.model_copy(update={"trust": record.value, "cases": record.right + record.wrong})
        bids.append(bid)
    bids = seat(bids, config.model.seats)
    text = "seated: " + (", ".join(bid.investigator for bid in bids if bid.seated) or "nobody")
    await note(
        Ref(incident=brief.incident, service=brief.service),
        events.Seated(round=brief.round, bids=tuple(bids)),
        "dispatcher",
        text,
    )
    return Auction(
        bids=tuple(bids),
        reserve=not with_models and any(amount for amount, _ in models.values()),
        debate=config.model.debate and config.model.mode == "society",
        patience=config.model.patience,
        confidence_gap=service.contract.confidence_gap,
    )


@activity.defn(name="hold_auction")
async def hold_auction(brief: Brief) -> Auction:
    return await _hold(brief, with_models=host().config.current.model.when == "always")


@activity.defn(name="call_in_models")
async def call_in_models(brief: Brief) -> Auction:
    return await _hold(brief, with_models=True)
