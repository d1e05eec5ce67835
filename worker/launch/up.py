"""`mayday up`: every part of Mayday, under one supervisor."""

import os
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from mayday import reserve
from mayday.state import State
from worker.launch.embedded import EmbeddedTemporal
from worker.launch.forking import Forker
from worker.launch.ports import Reservation, listen
from worker.launch.supervisor import Child, Supervisor, part


def tool_server(config: Path, state: State) -> Child:
    def is_wanted() -> bool:
        lock = state.lock("tools")
        if lock:
            lock.close()
        return lock is not None

    return Child("tool server", part("mcp", "--config", config, "--state", state.folder), may_start=is_wanted)


def _answers(url: str) -> bool:
    try:
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=0.5).close()
    except urllib.error.HTTPError:
        return True
    except OSError:
        return False
    return True


def up(
    config: Path,
    state: State,
    port: int,
    others: Sequence[Child] = (),
    web_environment: dict[str, str] | None = None,
    forker: Forker | None = None,
) -> None:
    """The caller holds the state's `up` lock."""
    listen("127.0.0.1", port).close()
    page = Reservation(port)
    token, common = state.token, ("--config", config, "--state", state.folder)
    temporal = None if os.environ.get("TEMPORAL_ADDRESS") else EmbeddedTemporal(state)
    children = [temporal.child()] if temporal else []
    children += [
        Child("worker", part("worker", *common, "--no-tool-server"), stop_seconds=3),
        tool_server(config, state),
        Child("web page", part("web", *common, "--port", str(page.port)), environment=web_environment, stop_seconds=3),
    ]
    if temporal:
        # A worker that is started again does not wait, because it tells people of outages while Temporal is down.
        children[1].may_start = lambda: temporal.has_been_ready or temporal.ready()

    def announce() -> None:
        print(f"Mayday:      http://127.0.0.1:{page.port}/login?token={quote(token, safe='')}")
        print(f"Temporal UI: {state.temporal_ui or 'set TEMPORAL_UI_URL to link incidents to it'}", flush=True)

    def is_ready() -> bool:
        return (temporal is None or temporal.ready()) and _answers(f"http://127.0.0.1:{page.port}/api/services")

    Supervisor([*children, *others], lambda: reserve.keep(state.folder), forker).run(is_ready, announce)
