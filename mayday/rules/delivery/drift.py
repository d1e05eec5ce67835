"""How production differs from its repository through a kept fix, and how far that fix has got. It holds no secret."""

from typing import Literal

from mayday.rules.deploys.deploy import SHORT_HASH
from mayday.rules.value import Value

# `returned` means that the deploy which Mayday rolled back is live again.
DriftState = Literal["standing", "returned", "deployed", "undone", "superseded", "unfounded"]
DeliveryStep = Literal["culprit", "branch", "request", "done"]
Basis = Literal["only", "bisected", "evidence", "fix", "unknown"]
# `live`: production runs these very files. `copy`: they passed the checks on a shadow copy.
Proof = Literal["live", "copy", "none"]

ENDINGS: dict[DriftState, str] = {
    "deployed": "the drift has cleared: a later deploy is live, and healthy",
    "undone": "the drift has cleared: the fix was undone",
    "superseded": "the drift is now that of a later incident, which rolled the service back again",
    "unfounded": "there is no drift: the repository has nothing that this fix would change",
}
_BASES: dict[Basis, str] = {
    "only": "It is the deploy's only commit.",
    "bisected": "Mayday found it by bisecting the deploy's {count} commits on a shadow copy.",
    "evidence": "Mayday did not bisect, and chose it among the deploy's {count} commits because {evidence}.",
    "fix": "It wrote the lines that the proven fix changes. Mayday did not bisect.",
}


class Culprit(Value):
    basis: Basis
    count: int = 0  # of commits in the deploy
    commit: str = ""
    subject: str = ""
    evidence: str = ""  # what points at it, as a clause
    why_not_bisected: str = ""
    # The fix reverts these pieces of the commit, or all of it if none is listed, or else the whole deploy.
    reverts: Literal["commit", "deploy"] = "commit"
    pieces: tuple[int, ...] = ()
    heals_copy: bool = False

    @property
    def text(self) -> str:
        if self.basis == "unknown":
            found = f"The errors do not show which of the deploy's {self.count} commits is bad."
        else:
            found = f'The bad commit is {self.commit[:SHORT_HASH]}, "{self.subject}". '
            found += _BASES[self.basis].format(count=self.count, evidence=self.evidence)
        return f"{found} It could not use the shadow copy: {self.why_not_bisected}." if self.why_not_bisected else found


class Branch(Value):
    name: str
    target: str  # the branch that it is meant for
    proof: Proof = "none"
    left_out: tuple[str, ...] = ()


class Drift(Value):
    incident: str
    op: str  # the journal's record of the fix
    since: float
    summary: str
    advice: str = ""
    is_rollback: bool = False
    repeats: str | None = None  # an earlier incident that rolled back the same deploy
    state: DriftState = "standing"
    step: DeliveryStep = "culprit"  # what the workflow may do next
    culprit: Culprit | None = None
    branch: Branch | None = None
    request: str | None = None  # the pull request's address
    problem: str | None = None  # why there is no branch or no request, for good or so far

    @property
    def is_open(self) -> bool:
        return self.state in ("standing", "returned")

    @property
    def whereabouts(self) -> str:
        if self.request:
            return f"The fix awaits review at {self.request}"
        return f"The fix is on the branch {self.branch.name}." if self.branch else ""

    @property
    def lead(self) -> str:
        """What an open drift is, and what to do about it."""
        if self.state == "returned":
            return f"The deploy that Mayday rolled back in {self.incident} is live again."
        again = self.repeats and f"The same bad deploy came again: Mayday rolled it back before, in {self.repeats}."
        return " ".join(filter(None, [again, self.summary, self.advice]))

    @property
    def text(self) -> str:
        """What the terminal and notices say."""
        if not self.is_open:
            return f"T{ENDINGS[self.state][1:]}."
        culprit = self.culprit.text if self.culprit else ""
        return " ".join(filter(None, [self.lead, culprit, self.problem, self.whereabouts]))
