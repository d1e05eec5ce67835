"""What an incident's workflow remembers."""

from dataclasses import dataclass, field

from temporalio import workflow

from activities.host import Ref
from activities.incident.dispatch import Terms
from activities.incident.record import NewEvent, record
from mayday.rules.events import Event
from mayday.rules.fixes.harm import MOST_WORSE_TRIALS
from mayday.rules.fixes.trial_log import TrialLog
from mayday.rules.health import Health
from mayday.rules.investigation.hypothesis import Brief, Hypothesis
from mayday.rules.status import Status
from workflows.incident.interrupts import GaveUp
from workflows.presets import run_here

MOST_CONTROLS = 3


@dataclass
class Spent:
    """Since the incident opened, or since a person last asked to re-investigate."""

    trials: int = 0
    reloads: int = 0
    seconds: float = 0
    controls: int = 0
    worse_trials: int = 0  # live trials that left a check failing which had passed
    restarts: int = 0  # rounds that were cut short


@dataclass
class Case:
    ref: Ref
    terms: Terms = field(default_factory=Terms)
    spent: Spent = field(default_factory=Spent)
    briefs: list[Brief] = field(default_factory=list)
    diagnoses: bool = False  # False for an incident that was opened under format 1
    round: int = 0
    trials: int = 0
    log: TrialLog = field(default_factory=TrialLog)
    rejections: int = 0
    staked: list[Hypothesis] = field(default_factory=list)
    equals: dict[str, list[str]] = field(default_factory=dict)  # by a fix's id, the staked fixes with its result
    notes: list[str] = field(default_factory=list)  # for the next brief
    symptoms: set[str] = field(default_factory=set)  # every way in which a check has failed so far
    nudged: bool = False  # a person may have answered
    news: bool = False  # the service may have changed

    @property
    def brief(self) -> Brief:
        return self.briefs[-1]

    @property
    def trials_left(self) -> int:
        return self.terms.trials - self.spent.trials

    @property
    def may_control(self) -> bool:
        return self.terms.control and self.spent.controls < MOST_CONTROLS

    @property
    def has_done_harm(self) -> bool:
        return self.diagnoses and self.spent.worse_trials >= MOST_WORSE_TRIALS

    def require_budget(self, reloads: int = 0) -> None:
        spent, terms = self.spent, self.terms
        if spent.trials >= terms.trials:
            raise GaveUp(f"the budget of {terms.trials} trials is spent")
        if spent.reloads + reloads > terms.reloads:
            raise GaveUp(f"the budget of {terms.reloads} reloads is spent")
        if spent.seconds >= terms.seconds:
            raise GaveUp(f"the budget of {terms.seconds:g} s is spent")

    def next_trial(self, reloads: int) -> int:
        """Charges one trial to the budget, and returns its number."""
        self.require_budget(reloads)
        self.trials += 1
        self.spent.trials += 1
        return self.trials

    def fails_anew(self, health: Health) -> bool:
        """Symptom by symptom: an overloaded service fails a different few of its checks at each look."""
        new = health.symptoms - self.symptoms
        self.symptoms |= new
        return bool(new)

    def new_id(self, name: str) -> str:
        """Unique even after a reset, which changes the workflow's random seed."""
        return f"{self.ref.incident}.{name}-{workflow.uuid4().hex[:6]}"

    def child_id(self, name: str) -> str:
        return f"{workflow.info().workflow_id}.{name}"

    async def note(self, event: Event, actor: str, text: str, status: Status | None = None) -> None:
        await run_here(record, NewEvent(ref=self.ref, note=event.note(actor, text, status)), text)

    async def wait(self, seconds: float | None = None) -> bool:
        """Until a signal comes. False if the time ran out first."""
        try:
            await workflow.wait_condition(lambda: self.nudged or self.news, timeout=seconds)
        except TimeoutError:
            return False
        return True
