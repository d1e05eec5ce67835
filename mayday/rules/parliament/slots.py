"""What a Parliament remembers between rulings: who holds a slot, who waits, and the hour's restarts."""

from collections.abc import Collection, Iterable

from mayday.rules.parliament.motion import Charge, Claim, Decision, Verdict
from mayday.rules.parliament.ruling import HOUR, charge_for, without_earmark
from mayday.rules.value import Value


class Seat(Value):
    """One turn of an incident, from its claim to its release. An incident has one at most."""

    turn: str
    run: str  # of the workflow that asked
    claim: Claim
    verdict: Verdict | None = None
    reason: str = ""
    ruled_at: float = 0
    heard: bool = False  # the incident has read this verdict
    was_behind: bool = False

    @property
    def waits(self) -> bool:
        return self.verdict not in ("granted", "refused")

    def is_news(self, decision: Decision) -> bool:
        """Other reasons change with every second and every holder, and are not worth a ruling."""
        return decision.verdict != self.verdict or (decision.verdict == "behind" and decision.reason != self.reason)


class Chamber(Value):
    seats: dict[str, Seat] = {}  # noqa: RUF012 (by incident; pydantic copies defaults)
    charges: tuple[Charge, ...] = ()

    @property
    def waiting(self) -> list[Seat]:
        return [seat for seat in self.seats.values() if seat.waits]

    @property
    def holders(self) -> list[Seat]:
        return [seat for seat in self.seats.values() if seat.verdict == "granted"]

    def with_seat(self, seat: Seat) -> "Chamber":
        return Chamber(seats=self.seats | {seat.claim.incident: seat}, charges=self.charges)

    def without(self, incident: str, at: float, used: bool = True) -> "Chamber":
        """A turn that was used is charged from its end, so that no restart of it falls outside its hour."""
        seat, charges = self.seats[incident], list(self.charges)
        own = [place for place, charge in enumerate(charges) if charge.incident == incident]
        if seat.verdict == "granted" and seat.claim.restarts and own:
            charge = charges.pop(own[-1])
            charges += [charge.model_copy(update={"at": at})] if used and seat.heard else []
        return Chamber(seats={key: seat for key, seat in self.seats.items() if key != incident}, charges=tuple(charges))

    def after(self, decisions: Iterable[Decision], at: float) -> "Chamber":
        seats, charges = dict(self.seats), list(self.charges)
        for decision in decisions:
            seat = seats[decision.incident]
            if seat.is_news(decision):
                ruled = {"verdict": decision.verdict, "reason": decision.reason, "ruled_at": at, "heard": False}
                was_behind = seat.was_behind or decision.verdict == "behind"
                seats[decision.incident] = seat.model_copy(update=ruled | {"was_behind": was_behind})
            if decision.verdict == "granted" and seat.claim.restarts:
                charges = [*without_earmark(charges, decision.incident), charge_for(seat.claim, at)]
        return Chamber(seats=seats, charges=tuple(charges))

    def settled(
        self, at: float, working: Collection[str], soaking: Collection[str], resolved: Collection[str]
    ) -> "Chamber":
        """Drops old charges, the earmarks of incidents that stopped, and the undoing of a fix that was kept."""
        latest = {charge.incident: charge for charge in self.charges}
        charges = []
        for charge in self.charges:
            incident, last = charge.incident, latest[charge.incident] is charge
            seat = self.seats.get(incident)
            if charge.at <= at - HOUR and not (last and seat and seat.verdict == "granted"):
                continue
            if charge.spare and last and incident in resolved:
                charge = charge.model_copy(update={"restarts": charge.restarts - charge.spare, "spare": 0})
            elif charge.spare and not (last and (incident in working or incident in soaking)):
                charge = charge.model_copy(update={"spare": 0})
            if charge.earmark and incident not in working:
                charge = charge.model_copy(update={"earmark": 0})
            charges.append(charge)
        return Chamber(seats=self.seats, charges=tuple(charges))
