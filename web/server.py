"""Serving the app."""

import asyncio
from socket import socket

import uvicorn

from mayday.config import LiveConfig
from mayday.disk import write_durably
from mayday.state import State
from mayday.store.connection import Store
from temporal_client.connection import connect
from web.app import create_app
from web.context import Room


def own_address(listener: socket) -> str:
    """Where a program on this machine reaches the listener."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def serve(config: LiveConfig, state: State, listener: socket, stop: asyncio.Event) -> None:
    write_durably(state.folder / "url", own_address(listener).encode(), flush=False)
    # Lazily, so that the page still shows the record while Temporal is down.
    temporal = await connect(state, lazy=True)
    room = Room(config, state, await asyncio.to_thread(Store, state.database_url), temporal, state.token)
    app = create_app(room)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1, ws="none"))
    serving = asyncio.create_task(server._serve([listener]))  # `serve` would take over the signal handlers
    await asyncio.wait([serving, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
    app.state.hub.close()  # or the server would wait for streams that never end
    server.should_exit = True
    await serving
