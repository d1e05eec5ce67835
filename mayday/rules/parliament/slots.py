"""What a Parliament remembers between rulings: who holds a slot, who waits, and the hour's restarts."""

from collections.abc import Collection, Iterable
from typing import Annotated

from pydantic import ConfigDict, Field

from mayday.rules.parliament.motion import Charge, Claim, Decision, Verdict
from mayday.rules.parliament.ruling import HOUR, charge_for, without_earmark
from mayday.rules.value import Value


class Reservation(Value):
    """An incident's request for a trial slot, from its claim until its release. An incident has at most one."""

    turn: str
    run: str  # the run id of the workflow that asked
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
        """Returns whether the verdict changed, or the reason for a `behind` verdict did.

        Other reasons change with every second and every slot holder, and are not worth a ruling.
        """
        return decision.verdict != self.verdict or (decision.verdict == "behind" and decision.reason != self.reason)


class Bookings(Value):
    """Every reservation, by its incident, and the restarts that are charged to this hour."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    reservations: Annotated[dict[str, Reservation], Field(alias="seats")] = {}  # noqa: RUF012 (the alias is stored)
    charges: tuple[Charge, ...] = ()

    @property
    def waiting(self) -> list[Reservation]:
        return [reservation for reservation in self.reservations.values() if reservation.waits]

    @property
    def holders(self) -> list[Reservation]:
        return [reservation for reservation in self.reservations.values() if reservation.verdict == "granted"]

    def with_reservation(self, reservation: Reservation) -> "Bookings":
        return Bookings(
            reservations=self.reservations | {reservation.claim.incident: reservation}, charges=self.charges
        )

    def without(self, incident: str, at: float, used: bool = True) -> "Bookings":
        """Removes the incident's reservation.

        A used slot is charged from its end, so each restart counts for a full hour.
        """
        reservation, charges = self.reservations[incident], list(self.charges)
        own = [place for place, charge in enumerate(charges) if charge.incident == incident]
        if reservation.verdict == "granted" and reservation.claim.restarts and own:
            charge = charges.pop(own[-1])
            charges += [charge.model_copy(update={"at": at})] if used and reservation.heard else []
        return Bookings(
            reservations={key: reservation for key, reservation in self.reservations.items() if key != incident},
            charges=tuple(charges),
        )

    def after(self, decisions: Iterable[Decision], at: float) -> "Bookings":
        reservations, charges = dict(self.reservations), list(self.charges)
        for decision in decisions:
            reservation = reservations[decision.incident]
            if reservation.is_news(decision):
                ruled = {"verdict": decision.verdict, "reason": decision.reason, "ruled_at": at, "heard": False}
                was_behind = reservation.was_behind or decision.verdict == "behind"
                reservations[decision.incident] = reservation.model_copy(update=ruled | {"was_behind": was_behind})
            if decision.verdict == "granted" and reservation.claim.restarts:
                charges = [*without_earmark(charges, decision.incident), charge_for(reservation.claim, at)]
        return Bookings(reservations=reservations, charges=tuple(charges))

    def settled(
        self, at: float, working: Collection[str], soaking: Collection[str], resolved: Collection[str]
    ) -> "Bookings":
        """Drops old charges, the earmarks of incidents that stopped, and the undoing of a fix that was kept."""
        latest = {charge.incident: charge for charge in self.charges}
        charges = []
        for charge in self.charges:
            incident, last = charge.incident, latest[charge.incident] is charge
            reservation = self.reservations.get(incident)
            if charge.at <= at - HOUR and not (last and reservation and reservation.verdict == "granted"):
                continue
            if charge.spare and last and incident in resolved:
                charge = charge.model_copy(update={"restarts": charge.restarts - charge.spare, "spare": 0})
            elif charge.spare and not (last and (incident in working or incident in soaking)):
                charge = charge.model_copy(update={"spare": 0})
            if charge.earmark and incident not in working:
                charge = charge.model_copy(update={"earmark": 0})
            charges.append(charge)
        return Bookings(reservations=self.reservations, charges=tuple(charges))
