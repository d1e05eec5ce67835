"""Keeps an incident's history short, because a worker must replay it within one workflow task."""

from dataclasses import dataclass

from temporalio import workflow

from activities.host import Ref
from activities.incident.overseeing import Restart
from mayday.rules.status import Status
from workflows.incident.case import Case

LONGEST_HISTORY = 250


@dataclass(frozen=True)
class Wait:
    """An incident's wait for a person."""

    status: Status
    state: str = ""  # the digest of the files as the wait began
    probe_again: int | None = None


class Start(Ref):
    """The input of an incident's workflow. A run that continues another has its `case`, and perhaps its `wait`."""

    restart: Restart = Restart()
    case: Case | None = None
    wait: Wait | None = None


def shorten_history(case: Case, wait: Wait | None = None) -> None:
    """Continues as a new run if the history is long. Call it only where nothing is applied, and no child runs."""
    if workflow.info().get_current_history_length() > LONGEST_HISTORY and workflow.patched("short-history"):
        workflow.continue_as_new(Start(**dict(case.ref), case=case, wait=wait))
