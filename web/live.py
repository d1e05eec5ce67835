"""Live pages. One task polls the store and draws each watched view once, however many streams follow it."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Hashable
from dataclasses import dataclass, field
from typing import Protocol

from fastapi.sse import format_sse_event
from markupsafe import Markup

from mayday.store import pulse as pulses
from mayday.store import sign_outs
from mayday.store.pulse import Pulse
from web.context import Room

POLL_SECONDS = 0.25
BEAT_SECONDS = 4  # a page that hears nothing for three beats says that it is disconnected
RETRY_SECONDS = 10
MOST_BUSY = 0.2  # the share of one core that drawing may take from the incident that it shows
log = logging.getLogger("mayday")


@dataclass(frozen=True)
class Picture:
    """Regions are replaced whole, by their id. Lines are those of an incident's record, and are only ever added."""

    regions: dict[str, Markup]
    lines: tuple[Markup, ...] = ()  # line N shows event N


class View(Protocol):
    """Equal views are drawn once."""

    @property
    def incident_id(self) -> str | None: ...

    def version(self, pulse: Pulse) -> Hashable: ...

    def draw(self, room: Room, pulse: Pulse) -> Picture: ...


@dataclass
class _Watched:
    streams: int = 0
    version: object = None
    picture: Picture | None = None
    checked_at: float = 0  # when the picture was last known to be current
    retry_at: float = 0
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def wake(self) -> None:
        changed, self.changed = self.changed, asyncio.Event()
        changed.set()


def _partial(target: str, swap: str, html: str) -> str:
    return f'<hx-partial hx-target="#{target}" hx-swap="{swap}">{html}</hx-partial>'


class Hub:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._watched: dict[View, _Watched] = {}
        self._sessions: list[str] = []  # one for each stream
        self._signed_out: set[str] = set()
        self._poller: asyncio.Task[None] | None = None
        self._closed = False

    def close(self) -> None:
        self._closed = True
        for watched in self._watched.values():
            watched.wake()

    async def stream(self, view: View, lines_seen: int = 0, session: str = "") -> AsyncIterator[bytes]:
        """Sends every region, and then what changes, until the session is signed out.

        A slow reader skips pictures, so nothing queues up for it.
        """
        self._sessions.append(session)
        watched = self._watched.setdefault(view, _Watched())
        watched.streams += 1
        if self._poller is None or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        sent: dict[str, Markup] = {}
        beat_at = 0.0
        try:
            while not self._closed and session not in self._signed_out:
                changed, picture = watched.changed, watched.picture
                if picture:
                    news = [
                        _partial(name, "innerMorph", html)
                        for name, html in picture.regions.items()
                        if html != sent.get(name)
                    ]
                    if lines := picture.lines[lines_seen:]:
                        news.append(_partial("record", "beforeend", "".join(lines)))
                    sent, lines_seen = picture.regions, lines_seen + len(lines)
                    if news:
                        yield format_sse_event(data_str="".join(news), id=str(lines_seen))
                    if watched.checked_at >= beat_at + BEAT_SECONDS / 2:  # no beat while the store is down
                        beat_at = watched.checked_at
                        yield format_sse_event(event="beat", data_str=f"{time.time():.3f}")
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), BEAT_SECONDS)
        finally:
            self._sessions.remove(session)
            watched.streams -= 1
            if not watched.streams:
                del self._watched[view]

    async def _poll(self) -> None:
        failing = False
        while self._watched and not self._closed:
            watching = dict(self._watched)
            redrawn: list[_Watched] = []
            cost = 0.0
            try:
                redrawn, cost = await asyncio.to_thread(self._refresh, watching, set(self._sessions))
                failing = False
            except Exception as error:  # the streams outlive a store that is down, and say so by their silence
                if not failing:
                    log.warning("live pages cannot read the store: %s", str(error).partition("\n")[0])
                failing = True
            for watched in watching.values() if self._signed_out else redrawn:
                watched.wake()
            await asyncio.sleep(max(POLL_SECONDS, cost / MOST_BUSY))

    def _refresh(self, watching: dict[View, _Watched], sessions: set[str]) -> tuple[list[_Watched], float]:
        began, redrawn, settings = time.thread_time(), [], self._room.config.current
        self._signed_out = sign_outs.among(self._room.store, sessions)
        pulse = pulses.take(self._room.store, {view.incident_id for view in watching if view.incident_id})
        for view, watched in watching.items():
            version = (view.version(pulse), self._room.config.error, settings)
            if version != watched.version and time.monotonic() >= watched.retry_at:
                try:
                    watched.picture, watched.version = view.draw(self._room, pulse), version
                    redrawn.append(watched)
                except Exception:  # one page that cannot be drawn must not stop the others
                    log.exception("cannot draw %s", view)
                    watched.retry_at = time.monotonic() + RETRY_SECONDS
            if version == watched.version:
                watched.checked_at = time.monotonic()
        return redrawn, time.thread_time() - began
