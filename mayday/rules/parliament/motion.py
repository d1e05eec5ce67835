"""What the Parliament rules on, and what it answers. The ledger stores both. Times are seconds since the epoch."""

from typing import Literal

from mayday.rules.value import Value

Member = Literal["impact", "dependencies", "risk", "waiting"]
Verdict = Literal[
    "granted",
    "queued",  # it waits for a slot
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
    # `unseen` has had no patrol since the failure. Mayday works on a `healing` one. A `stuck` one needs a person.
    state: Literal["unseen", "healing", "stuck"]
    since: float


class Claim(Party):
    """An incident's proposal: one trial or one commit."""

    asked_at: float
    commit: bool = False
    restarts: int = 0  # the most that it can cost, its undoing included
    spare: int = 0  # how many of those restarts may not be needed
    risk: float = 0
    impact: int = 5
    dependents: int = 0  # how many failing services depend on this one
    blockers: tuple[Blocker, ...] = ()


class Charge(Party):
    """The restarts that are charged for a granted trial or commit."""

    at: float
    restarts: int
    spare: int = 0
    earmark: int = 0  # restarts reserved for the commit that may follow this trial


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
