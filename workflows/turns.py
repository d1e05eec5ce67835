"""An incident's turn at what incidents share."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from activities.trial import Step
from mayday.rules.assessment import Assessment
from workflows.case import Case


@asynccontextmanager
async def turn(case: Case, seen: Assessment, reloads: int = 0, step: Step | None = None) -> AsyncIterator[None]:
    """Held from a fix's apply until its checks, or its trial's revert, are done."""
    yield
