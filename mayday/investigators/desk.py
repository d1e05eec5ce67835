"""What a built-in investigator works with."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ParamSpec, Protocol, TypeVar

from pydantic import BaseModel

from mayday.rules.fixes.fix import Draft, Fix
from mayday.rules.investigation.hypothesis import Brief, Hypothesis

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result", bound=BaseModel)


class Desk(Protocol):
    calls: list[str]  # the ids of the calls that have answered so far

    async def call(
        self, tool: Callable[Arguments, Result], /, *_: Arguments.args, **arguments: Arguments.kwargs
    ) -> Result | None:
        """Calls a tool of the table. Returns None if the broker refused, or the tool failed."""

    async def draft(self, drafts: Sequence[Draft]) -> Fix | None:
        """Turns the drafts into a fix. Returns None if they do not apply."""

    async def rebase(self, fix: Fix) -> Fix | None:
        """Fits an earlier fix to the files as they are now. Returns None if it no longer applies."""


@dataclass(frozen=True)
class Investigator:
    tools: frozenset[str]
    bid: Callable[[Brief], tuple[float, str]]  # the amount, and the reason
    investigate: Callable[[Brief, Desk], Awaitable[list[Hypothesis]]]
