"""Tells people that Mayday cannot start, as after a reboot, when nobody reads its output."""

import contextlib
import time

from mayday.config import Config
from mayday.notices import paging, sending
from mayday.notices.message import without_incident
from mayday.state import State

REPEAT_SECONDS = 3600  # a service manager may try again every few seconds


async def tell_people(config: Config, state: State, cause: str) -> None:
    """Says nothing if Mayday has never watched from this state folder, because somebody is then setting it up."""
    told = state.folder / "run" / "failed-start"
    if not (state.folder / "services").exists():
        return
    if told.exists() and abs(time.time() - told.stat().st_mtime) < REPEAT_SECONDS:
        return
    name, services = f"{state.task_queue}-not-started", ", ".join(each.name for each in config.service)
    summary = f"Mayday cannot start, so nothing is watched: {cause}"
    message = without_incident(f"{name}-{time.time():.0f}", "trouble", name, services, summary)
    for target in config.notify:
        if paging.wants(target, "trouble"):
            with contextlib.suppress(sending.Undelivered, OSError):
                await sending.send(target, message)
                told.touch()  # an empty file needs no room on a full disk
