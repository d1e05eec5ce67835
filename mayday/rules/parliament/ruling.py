"""The Parliament: debate, vote, escalate, and Finance's veto. The same motion always gets the same ruling."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mayday.rules.parliament.motion import (
    Argument,
    Blocker,
    Charge,
    Claim,
    Conflict,
    Decision,
    Member,
    Motion,
    Outcome,
    Party,
)

WEIGHTS: dict[Member, int] = {"impact": 3, "dependencies": 4, "risk": 1, "waiting": 2}
OVERDUE_SECONDS = 60  # after this wait a claim goes before all younger ones, so that none starves
UNSEEN_SECONDS = 15  # the longest wait for a patrol of a dependency
MANY_DEPENDENTS = 4
HOUR = 3600


def rule(motion: Motion) -> Outcome:
    sitting = _Sitting(motion)
    decisions = tuple(sitting.decide(ballot) for ballot in _vote(motion))
    limit = motion.limits.restarts_per_hour
    return Outcome(
        decisions=decisions,
        contested=len(decisions) > 1 or any(decision.verdict != "granted" for decision in decisions),
        restarts_left=None if limit is None else max(0, limit - sum(charge.restarts for charge in sitting.charges)),
    )


def reserved_after(motion: Motion) -> int:
    """How many of the restarts that the ruling leaves are kept for the commits of trials, and so are not free."""
    sitting = _Sitting(motion)
    for ballot in _vote(motion):
        sitting.decide(ballot)
    return sum(charge.earmark for charge in sitting.charges)


def charge_for(claim: Claim, at: float) -> Charge:
    """Returns the claim's charge.

    A trial also reserves its commit's restarts. Otherwise trials could use up a tight budget and leave nothing for the
    cure.
    """
    return Charge(
        incident=claim.incident,
        service=claim.service,
        at=at,
        restarts=claim.restarts,
        spare=claim.spare,
        earmark=0 if claim.commit else claim.restarts,
    )


def debate(claim: Claim, at: float) -> tuple[Argument, ...]:
    waited = max(0, at - claim.asked_at)
    cases: list[tuple[Member, float, str]] = [
        ("impact", claim.impact / 10, f"its impact is {claim.impact} of 10"),
        ("dependencies", claim.dependents / MANY_DEPENDENTS, f"failing services behind it: {claim.dependents}"),
        ("risk", 1 - claim.risk, f"its fix has a risk of {claim.risk:.2f}"),
        ("waiting", waited / OVERDUE_SECONDS, f"it has waited {waited:.0f} s"),
    ]
    return tuple(Argument(member=who, support=round(100 * min(1, share)), text=text) for who, share, text in cases)


@dataclass(frozen=True)
class _Ballot:
    claim: Claim
    arguments: tuple[Argument, ...]
    votes: int
    overdue: bool
    tied: bool


def _vote(motion: Motion) -> list[_Ballot]:
    """Orders the claims: overdue ones by age, then the rest by votes.

    The Coordinator gives a tie to the first to ask.
    """
    debates = [debate(claim, motion.at) for claim in motion.claims]
    votes = [sum(WEIGHTS[argument.member] * argument.support for argument in arguments) for arguments in debates]
    shared = Counter(votes)
    ballots = [
        _Ballot(claim, arguments, count, motion.at - claim.asked_at >= OVERDUE_SECONDS, shared[count] > 1)
        for claim, arguments, count in zip(motion.claims, debates, votes, strict=True)
    ]
    return sorted(
        ballots, key=lambda b: (not b.overdue, 0 if b.overdue else -b.votes, b.claim.asked_at, b.claim.incident)
    )


def _names(parties: Iterable[Party | Blocker]) -> tuple[str, ...]:
    return tuple(sorted({party.service for party in parties}))


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")


def _span(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


class _Sitting:
    """Hands out slots and restarts, in the order of the vote."""

    def __init__(self, motion: Motion) -> None:
        self.at, self.limits = motion.at, motion.limits
        self.holders: list[Party] = list(motion.holders)
        # An incident that still holds its slot may restart at any moment, however long ago the slot was granted.
        latest = {charge.incident: charge for charge in motion.charges}
        held = [latest.get(holder.incident) for holder in motion.holders]
        self.charges = [charge for charge in motion.charges if charge.at > motion.at - HOUR or charge in held]
        self.rivalry = len(motion.claims) > 1
        self.saving_for: Claim | None = None  # an overdue claim, which cheaper ones must not keep overtaking

    def decide(self, ballot: _Ballot) -> Decision:
        claim = ballot.claim
        ruled = self._behind(claim) or self._veto(ballot) or self._queued() or self._grant(ballot)
        return Decision(
            incident=claim.incident, service=claim.service, votes=ballot.votes, debate=ballot.arguments, **ruled
        )

    def _longest_wait(self, blocker: Blocker) -> float:
        waits = {"unseen": UNSEEN_SECONDS, "healing": self.limits.patience, "stuck": self.limits.dependency_wait}
        return min(waits[blocker.state], self.limits.patience)

    def _behind(self, claim: Claim) -> dict[str, Any] | None:
        # The wait counts from the earlier time, so that neither a new claim nor the dependency's new incident renews
        # it.
        blockers = [b for b in claim.blockers if self.at - min(b.since, claim.asked_at) < self._longest_wait(b)]
        if not blockers:
            return None
        states = {"unseen": "is being checked", "healing": "is being healed", "stuck": "waits for a person"}
        first = min(blockers, key=lambda blocker: (blocker.state, blocker.service))
        reason = f"it depends on {first.service}, which {states[first.state]}"
        return {
            "verdict": "behind",
            "by": "dependencies",
            "reason": f"{reason}; it waits for at most {_span(self._longest_wait(first))}",
            "conflict": Conflict(over="dependency", rivals=_names(blockers)),
        }

    def _veto(self, ballot: _Ballot) -> dict[str, Any] | None:
        claim, limit = ballot.claim, self.limits.restarts_per_hour
        needed = claim.restarts + charge_for(claim, self.at).earmark
        if limit is None or not needed:
            return None
        others = [charge for charge in self.charges if charge.incident != claim.incident]
        left = max(0, limit - sum(c.restarts for c in self.charges) - sum(c.earmark for c in others))
        # An incident that has reserved restarts may go on, because holding it up would keep them reserved.
        begun = any(charge.earmark for charge in self.charges if charge.incident == claim.incident)
        if needed <= left and (self.saving_for is None or begun):
            return None
        veto = {"by": "finance", "conflict": Conflict(over="restarts", rivals=_names(others))}
        if needed <= left and self.saving_for:
            reason = f"the restarts that are left are saved for {self.saving_for.service}, which has waited longer"
            return veto | {"verdict": "vetoed", "reason": reason}
        what = "its commit" if claim.commit else "a trial and its commit"
        reason = f"{what} can take {needed} restarts, and {left} of this hour's {limit} are free"
        if needed > limit:
            return veto | {"verdict": "refused", "reason": f"{reason}; raise parliament.restarts_per_hour"}
        soonest = self._soonest(limit - needed)
        if soonest - claim.asked_at > self.limits.patience:
            when = f"enough come free in {_span(soonest - self.at)}" if soonest > self.at else "others hold the rest"
            return veto | {"verdict": "refused", "reason": f"{reason}; {when}"}
        if ballot.overdue:
            self.saving_for = self.saving_for or claim
        return veto | {"verdict": "vetoed", "reason": f"{reason}; it waits for at most {_span(self.limits.patience)}"}

    def _soonest(self, allowed: int) -> float:
        """Returns the earliest time when at most `allowed` restarts are charged, if every spare one is given back."""
        firm, soonest = sum(charge.restarts - charge.spare for charge in self.charges), self.at
        for charge in sorted(self.charges, key=lambda charge: charge.at):
            if firm <= allowed:
                break
            firm, soonest = firm - (charge.restarts - charge.spare), charge.at + HOUR
        return soonest

    def _queued(self) -> dict[str, Any] | None:
        if len(self.holders) < self.limits.slots:
            return None
        rivals = _names(self.holders)
        reason = f"every trial slot is taken, by {_listed(rivals)}"
        return {"verdict": "queued", "by": "vote", "reason": reason, "conflict": Conflict(over="slot", rivals=rivals)}

    def _grant(self, ballot: _Ballot) -> dict[str, Any]:
        claim = ballot.claim
        self.holders.append(claim)
        self.charges = [*without_earmark(self.charges, claim.incident), charge_for(claim, self.at)]
        if not self.rivalry:
            by, reason = "vote", "nobody else asks"
        elif ballot.overdue:
            by, reason = "coordinator", f"it is overdue, after {_span(self.at - claim.asked_at)}"
        elif ballot.tied:
            by, reason = "coordinator", f"a tie at {ballot.votes} votes goes to whoever asked first"
        else:
            by, reason = "vote", f"it has {ballot.votes} votes"
        if claim.blockers:
            reason += f"; it waits no longer for {_listed(_names(claim.blockers))}"
        return {"verdict": "granted", "by": by, "reason": reason}


def without_earmark(charges: Iterable[Charge], incident: str) -> list[Charge]:
    return [c.model_copy(update={"earmark": 0}) if c.incident == incident and c.earmark else c for c in charges]
