"""Collects the investigators' bids, and chooses who takes part in the round."""

from temporalio import activity

from activities.host import Ref, host, note, stored
from activities.incident.gate import Proposal, assess
from mayday.investigators import BUILT_IN
from mayday.models import roles
from mayday.rules import events
from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.investigation.auction import Bid, seat, staged
from mayday.rules.investigation.hypothesis import Brief, Hypothesis
from mayday.rules.investigation.opening import doubt
from mayday.rules.value import Value
from mayday.store.incident import learning


class Auction(Value):
    """The bids, and the settings that this round goes by."""

    bids: tuple[Bid, ...]
    reserve: bool = False  # models would bid, and are kept back until they are needed
    debate: bool = False
    patience: float = 0
    confidence_gap: float = 1
    waiting: tuple[str, ...] = ()  # models that won a seat, and take it only if the winner's answer is not enough

    def seated(self, model: bool) -> list[str]:
        return [bid.investigator for bid in self.bids if bid.seated and bid.model == model]


class Opening(Value):
    """The answer of the model that went first."""

    ref: Ref
    round: int
    auction: Auction
    diagnosis: Diagnosis | None = None
    hypothesis: Hypothesis | None = None
    failed_before: bool = False  # an earlier round's opening did not heal the service, so this round has none


class Weighed(Value):
    others_join: bool
    may_be_tried: bool = False  # it has a fix, and the policy lets that be more than a suggestion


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
    bids, waiting = (bids, ()) if "always" in (config.model.when, config.model.panel) else staged(bids)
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
        waiting=waiting,
    )


@activity.defn(name="hold_auction")
async def hold_auction(brief: Brief) -> Auction:
    return await _hold(brief, with_models=host().config.current.model.when == "always")


@activity.defn(name="call_in_models")
async def call_in_models(brief: Brief) -> Auction:
    return await _hold(brief, with_models=True)


@activity.defn(name="weigh_opening")
async def weigh_opening(opening: Opening) -> Weighed:
    """Seats the models that wait, if the first one's answer leaves something to settle."""
    ref, first, auction, assessment = opening.ref, opening.hypothesis, opening.auction, None
    if first and first.fix:
        assessment = await assess(Proposal(ref=ref, fix=first.fix, investigator=first.investigator, cause=first.cause))
    if opening.failed_before:
        reason = "the first answer did not heal the service"
    elif found := doubt(first, assessment, host().service(ref.service).contract.risk, opening.diagnosis):
        reason = f"{auction.seated(model=True)[0]} {found}"
    else:
        return Weighed(others_join=False, may_be_tried=assessment is not None and assessment.gate.level != "never")
    bids = [
        bid.model_copy(update={"seated": bid.seated or bid.investigator in auction.waiting}) for bid in auction.bids
    ]
    text = f"also seated: {', '.join(auction.waiting)}, because {reason}"
    await note(ref, events.Seated(round=opening.round, bids=tuple(bids)), "dispatcher", text)
    return Weighed(others_join=True)
