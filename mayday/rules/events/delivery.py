"""The events of taking a kept fix back to the repository."""

from mayday.rules.delivery.drift import Branch, Culprit, DriftState
from mayday.rules.events.base import Event


class Drifted(Event, kind="drift"):
    state: DriftState


class CulpritNamed(Event, kind="culprit"):
    culprit: Culprit


class BranchPushed(Event, kind="pushed"):
    branch: Branch


class RequestOpened(Event, kind="pull_request"):
    url: str


class Undelivered(Event, kind="undelivered"):
    final: bool
