"""What the Parliament rules on, and what it answers. The ledger stores both. Times are seconds since the epoch."""

from typing import Literal

from mayday.rules.value import Value

Member = Literal["impact", "dependencies", "risk", "waiting"]
Verdict = Literal[
    "granted",
    "queued",  # for a slot
    "behind",  # a dependency goes first
    "vetoed",  # until restarts come free
    "refused",  # the veto would last, so a person is told
]


class Limits(Value):
    slots: int
    restarts_per_hour: int | None = None
    patience: float = 0
    dependency_wait: float = 0


class Party(Value):
    incident: str
    service: str


class Blocker(Value):
    """A dependency that is not known to be healthy."""

    service: str
    state: Literal["unseen", "healing", "stuck"]  # not patrolled since the failure; in Mayday's hands; in a person's
    since: float


class Claim(Party):
    """An incident's proposal: one trial or one commit."""

    asked_at: float
    commit: bool = False
    restarts: int = 0  # the most that it can cost, its undoing included
    spare: int = 0  # of those, the ones that may turn out not to be needed
    risk: float = 0
    impact: int = 5
    dependents: int = 0  # failing services behind this one
    blockers: tuple[Blocker, ...] = ()


class Charge(Party):
    """The restarts of a turn that was granted."""

    at: float
    restarts: int
    spare: int = 0
    earmark: int = 0  # kept back for the commit that may follow this trial


class Motion(Value):
    """All that a ruling is made from."""

    at: float
    limits: Limits
    claims: tuple[Claim, ...]
    holders: tuple[Party, ...] = ()
    charges: tuple[Charge, ...] = ()


class Argument(Value):
    member: Member
    support: int  # from 0 to 100, before the member's weight
    text: str


class Conflict(Value):
    """What a claim waits for, and the services that have it."""

    over: Literal["slot", "restarts", "dependency"]
    rivals: tuple[str, ...]


class Decision(Party):
    verdict: Verdict
    by: Literal["vote", "coordinator", "finance", "dependencies"]
    reason: str
    votes: int
    debate: tuple[Argument, ...]
    conflict: Conflict | None = None


class Outcome(Value):
    decisions: tuple[Decision, ...]  # in the order of the vote
    contested: bool  # False for a lone claim that was granted
    restarts_left: int | None = None  # after this ruling
