"""The Parliament's trial slots. Each change, with its ruling and its events, is one transaction on one row."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from sqlmodel import Session, col, select

from mayday.rules import events
from mayday.rules.events import Note
from mayday.rules.health import Health
from mayday.rules.parliament import dependencies
from mayday.rules.parliament.dependencies import Node
from mayday.rules.parliament.motion import Claim, Decision, Limits, Motion, Outcome, Party
from mayday.rules.parliament.ruling import rule
from mayday.rules.parliament.slots import Bookings, Reservation
from mayday.store.connection import Store
from mayday.store.incident import incidents
from mayday.store.parliament import rulings
from mayday.store.tables import Incident, Service, Slots

NO_FAILURE = Health(checks=(), at=0).signature
HEADINGS = {"granted": "its turn", "queued": "waiting", "behind": "waiting", "vetoed": "Finance vetoes it for now"}


@dataclass
class Sitting:
    session: Session
    parliament: str
    bookings: Bookings
    at: float
    told: list[tuple[str, Note]] = field(default_factory=list)  # each new event, and its incident

    def tidy(self, limits: Limits, dead: Collection[str] = ()) -> None:
        """Frees the reservations of closed incidents and of dead runs, and settles their charges."""
        bookings = self.bookings
        named = {
            *bookings.reservations,
            *(charge.incident for charge in bookings.charges if charge.spare or charge.earmark),
        }
        query = select(Incident.id, Incident.status, Incident.open_for).where(col(Incident.id).in_(named))
        rows = list(self.session.exec(query)) if named else []
        still_open = {incident for incident, _, open_for in rows if open_for}
        for incident, reservation in bookings.reservations.items():
            if incident not in still_open or reservation.run in dead:
                bookings = bookings.without(incident, self.at)
        working, soaking, resolved = (
            {row[0] for row in rows if row[1] == status} for status in ("investigating", "verifying", "resolved")
        )
        if limits.restarts_per_hour is None:
            bookings = Bookings(reservations=bookings.reservations)
        self.bookings = bookings.settled(self.at, working, soaking, resolved)

    def motion(self, limits: Limits) -> Motion:
        bookings = self.bookings
        nodes = _nodes(self.session)
        behind = dependencies.dependents(nodes)

        def briefed(claim: Claim) -> Claim:
            blockers = dependencies.blockers(nodes, claim.service, claim.asked_at)
            return claim.model_copy(update={"dependents": behind[claim.service], "blockers": blockers})

        return Motion(
            at=self.at,
            limits=limits,
            claims=tuple(briefed(reservation.claim) for reservation in bookings.waiting),
            holders=tuple(
                Party(incident=reservation.claim.incident, service=reservation.claim.service)
                for reservation in bookings.holders
            ),
            charges=bookings.charges,
        )

    def commit(self, motion: Motion, outcome: Outcome) -> None:
        """Applies a ruling to the bookings. A ruling that changes nothing is not entered in the ledger."""
        reservations = self.bookings.reservations
        news = [decision for decision in outcome.decisions if reservations[decision.incident].is_news(decision)]
        if not news:
            return
        key = rulings.append(self.session, self.parliament, motion, outcome)
        self.bookings = self.bookings.after(outcome.decisions, self.at)
        for decision in news:
            if outcome.contested or reservations[decision.incident].verdict:
                self._tell(decision, key)

    def _tell(self, decision: Decision, ruling: str) -> None:
        text = f"{HEADINGS.get(decision.verdict, 'Finance vetoes it')}: {decision.reason}"
        note = events.Ruled(ruling=ruling, verdict=decision.verdict).note("parliament", text)
        incidents.append(self.session, incidents.locked(self.session, decision.incident), f"ruling/{ruling}", note)
        self.told.append((decision.incident, note))


@contextmanager
def _sitting(store: Store, parliament: str) -> Iterator[Sitting]:
    with store.write() as session:
        row = session.get(Slots, parliament, with_for_update=True)
        if row is None:
            session.add(row := Slots(parliament=parliament))
            session.flush()  # if two transactions race to create the first row, one fails here and is retried
        before = Bookings.model_validate(row.state)
        sitting = Sitting(session, parliament, before, time.time())
        yield sitting
        if sitting.bookings != before:
            row.state = sitting.bookings.model_dump(mode="json")


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0


def _nodes(session: Session) -> dict[str, Node]:
    query = select(Service, Incident).outerjoin(Incident, col(Incident.open_for) == Service.name)
    return {
        service.name: Node(
            depends_on=tuple(service.about.get("depends_on", ())),
            failing=service.state == "failing" and not service.retired,
            watched=not service.late and not service.retired,
            left_alone=service.paused or (bool(service.dismissed) and not incident),
            patrolled_at=_seconds(service.patrolled_at),
            status=incident.status if incident else None,
            opened_at=_seconds(incident.opened_at if incident else None),
            alert_only=incident is not None and incident.signature == NO_FAILURE,
        )
        for service, incident in session.exec(query)
    }


def propose(store: Store, parliament: str, limits: Limits, asked: Reservation) -> Reservation | None:
    """Enters a claim, or reads the verdict on one that was entered. Returns None if its incident is closed.

    A claim that nobody contests is granted at once. Any other waits for the Parliament to sit.
    """
    incident = asked.claim.incident
    with _sitting(store, parliament) as sitting:
        known = sitting.bookings.reservations.get(incident)
        if known and known.turn != asked.turn:  # its workflow was reset
            sitting.bookings, known = sitting.bookings.without(incident, sitting.at), None
        sitting.bookings = sitting.bookings.with_reservation(known or asked)
        sitting.tidy(limits)
        if incident not in sitting.bookings.reservations:
            return None
        if known is None and len(sitting.bookings.waiting) == 1:
            motion = sitting.motion(limits)
            if not (outcome := rule(motion)).contested:
                sitting.commit(motion, outcome)
        reservation = sitting.bookings.reservations[incident].model_copy(update={"run": asked.run, "heard": True})
        sitting.bookings = sitting.bookings.with_reservation(reservation)
        return reservation


def release(store: Store, parliament: str, incident: str, turn: str, used: bool) -> bool:
    """Releases an incident's slot. Returns True if other incidents are waiting."""
    with _sitting(store, parliament) as sitting:
        if (reservation := sitting.bookings.reservations.get(incident)) and reservation.turn == turn:
            sitting.bookings = sitting.bookings.without(incident, sitting.at, used)
        return bool(sitting.bookings.waiting)


def sit(store: Store, parliament: str, limits: Limits, dead: Collection[str]) -> Sitting:
    """Rules on every waiting claim. `dead` are the runs that no longer need their reservations."""
    with _sitting(store, parliament) as sitting:
        sitting.tidy(limits, dead)
        if sitting.bookings.waiting:
            motion = sitting.motion(limits)
            sitting.commit(motion, rule(motion))
        return sitting


def bookings(store: Store, parliament: str) -> Bookings:
    with store.read() as session:
        row = session.get(Slots, parliament)
        return Bookings.model_validate(row.state if row else {})


def dissolve(store: Store, parliament: str) -> Bookings:
    """Clears the bookings of a Parliament that is switched off, and returns what they were."""
    if bookings(store, parliament) == Bookings():
        return Bookings()
    with _sitting(store, parliament) as sitting:
        forgotten, sitting.bookings = sitting.bookings, Bookings()
        return forgotten
