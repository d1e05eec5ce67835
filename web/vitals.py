"""Whether Mayday itself is well, found out within a fixed time whatever hangs."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from fastapi import Request
from sqlalchemy.exc import SQLAlchemyError

from mayday.store import services
from mayday.store.incident import troubles
from temporal_client.connection import ANSWER_SECONDS, temporal_answers
from web.context import Room

Answer = TypeVar("Answer")


class Probe(Generic[Answer]):
    """Callers share the attempt that is under way, so a hung store or a flood of requests takes one thread."""

    def __init__(self, ask: Callable[[], Awaitable[Answer]]) -> None:
        self._ask = ask
        self._attempt: asyncio.Task[Answer | None] | None = None

    async def answer(self) -> Answer | None:
        if self._attempt is None or self._attempt.done():
            self._attempt = asyncio.create_task(self._try())
        done, _ = await asyncio.wait([self._attempt], timeout=ANSWER_SECONDS)
        return done.pop().result() if done else None

    async def _try(self) -> Answer | None:
        try:
            return await self._ask()
        except SQLAlchemyError:
            return None


class Vitals:
    def __init__(self, room: Room) -> None:
        self.temporal = Probe(lambda: temporal_answers(room.temporal))
        self.patrols = Probe(lambda: asyncio.to_thread(services.punctuality, room.store))
        self.troubles = Probe(lambda: asyncio.to_thread(troubles.count, room.store))

    async def problems(self) -> list[str]:
        """They name no service: anybody may ask."""
        temporal, patrols, troubled = await asyncio.gather(
            self.temporal.answer(), self.patrols.answer(), self.troubles.answer()
        )
        found = [] if temporal else ["Temporal does not answer"]
        if patrols is None:
            return [*found, "the store does not answer"]
        watched, on_time = patrols
        if not watched:
            found.append("no worker has started yet")
        elif on_time < watched:
            found.append(f"patrols are late for {watched - on_time} of {watched} services")
        if troubled:
            found.append(f"Mayday cannot work on the incidents of {troubled} of {watched} services")
        return found


def vitals(request: Request) -> Vitals:
    state = request.app.state
    if not hasattr(state, "vitals"):
        state.vitals = Vitals(state.room)
    found: Vitals = state.vitals
    return found
