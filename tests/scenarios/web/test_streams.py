"""The streams behind live pages."""

import asyncio
import re

from mayday.config import LiveConfig
from mayday.store import pulse
from web.context import Room
from web.live import Hub
from web.views.incident import IncidentView


def read_until(response, number):
    """The numbers of the record's lines, as they come."""
    numbers = []
    for line in response.iter_lines():
        numbers += map(int, re.findall(r'id="event-(\d+)"', line))
        if line == f"id: {number}":
            return numbers
    raise AssertionError(f"the stream ended after {numbers}")


def test_a_stream_resumes_after_a_restart_with_no_gap_or_repeat(room, client):
    incident = room.open()
    path = f"/live/incidents/{incident}?after=1"
    with client.stream("GET", path) as stream:
        room.note(incident, "noted")
        room.note(incident, "noted")
        assert read_until(stream, 3) == [2, 3]
    room.stop()
    room.note(incident, "noted")
    room.start()
    with client.stream("GET", path, headers={"Last-Event-ID": "3"}) as stream:
        room.note(incident, "noted")
        assert read_until(stream, 5) == [4, 5]


async def test_fifty_streams_share_one_poll_and_one_drawing(room, monkeypatch):
    incident, polls, drawings = room.open(), [], []
    take, draw = pulse.take, IncidentView.draw
    monkeypatch.setattr(pulse, "take", lambda *arguments: polls.append(1) or take(*arguments))
    monkeypatch.setattr(IncidentView, "draw", lambda *arguments: drawings.append(1) or draw(*arguments))
    hub = Hub(Room(LiveConfig(room.config_path), room.state, room.store, None, room.token))
    streams = [hub.stream(IncidentView(incident)) for _ in range(50)]

    async def hears(stream, text):
        while text not in await anext(stream):
            pass

    await asyncio.gather(*(hears(stream, b"event-1") for stream in streams))
    room.note(incident, "noted")
    await asyncio.gather(*(hears(stream, b"event-2") for stream in streams))
    assert len(drawings) == 2
    assert len(polls) < 10

    await asyncio.gather(*(stream.aclose() for stream in streams))
    await asyncio.wait_for(hub._poller, 60)  # with nobody watching, nothing polls


async def test_a_drawing_that_failed_is_tried_again(room, monkeypatch):
    incident, draw, failures = room.open(), IncidentView.draw, [OSError("the store went away")]

    def draw_or_fail(*arguments):
        if failures:
            raise failures.pop()
        return draw(*arguments)

    monkeypatch.setattr(IncidentView, "draw", draw_or_fail)
    monkeypatch.setattr("web.live.RETRY_SECONDS", 0)
    stream = Hub(Room(LiveConfig(room.config_path), room.state, room.store, None, "")).stream(IncidentView(incident))
    assert b"event-1" in await asyncio.wait_for(anext(stream), 60)
    await stream.aclose()
