"""Telling people what happened, without ever holding up a fix."""

from workflows.case import Case


async def notify(case: Case, event: str) -> None:
    """`event` is opened, needs_approval, reminder, or a status."""
