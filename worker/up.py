"""`mayday up`: every part of Mayday, under one supervisor."""

import os
import socket
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from mayday.errors import UsageError
from mayday.state import State
from worker.embedded import EmbeddedTemporal
from worker.supervisor import Child, Supervisor, part


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=256
        )
    except OSError as error:
        raise UsageError(
            f"cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}; choose another --port"
        ) from None
    # asyncio sets this only on sockets that it made. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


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
    config: Path, state: State, port: int, others: Sequence[Child] = (), web_environment: dict[str, str] | None = None
) -> None:
    """The caller holds the state's `up` lock."""
    listen("127.0.0.1", port).close()
    token, common = state.token, ("--config", config, "--state", state.folder)
    temporal = None if os.environ.get("TEMPORAL_ADDRESS") else EmbeddedTemporal(state)
    children = [temporal.child()] if temporal else []
    children += [
        Child("worker", part("worker", *common, "--no-tool-server"), stop_seconds=3),
        tool_server(config, state),
        Child("web page", part("web", *common, "--port", str(port)), environment=web_environment, stop_seconds=3),
    ]
    if temporal:
        children[1].may_start = temporal.ready

    def announce() -> None:
        print(f"Mayday:      http://127.0.0.1:{port}/login?token={quote(token, safe='')}")
        print(f"Temporal UI: {state.temporal_ui or 'set TEMPORAL_UI_URL to link incidents to it'}", flush=True)

    def is_ready() -> bool:
        return (temporal is None or temporal.ready()) and _answers(f"http://127.0.0.1:{port}/api/services")

    Supervisor([*children, *others]).run(is_ready, announce)
