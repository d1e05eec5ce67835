"""The MCP server. Each tool is a plain function of a site; here it gets a `service` argument in the site's place."""

import asyncio
import functools
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from socket import AF_UNIX, socket
from typing import Any

import uvicorn
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from mayday.errors import UsageError
from mayday.tools.api.client import ToolRefused
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.rows.values import DatabaseError
from mayday.tools.server.bindings import CHANGING, OPERATING, READING, Tool
from mayday.tools.server.endpoint import Endpoint
from mayday.tools.server.foreign import Foreign
from mayday.tools.server.sites import Sites
from mayday.tools.server.waking import Waker

LOCK_PATIENCE = 10  # its predecessor may still be reverting a trial
STOP_PATIENCE = 7
LARGEST_REQUEST = 4 << 20
_pool = ThreadPoolExecutor(512, thread_name_prefix="tool")


def exposed(tool: Tool, sites: Sites, refusal: type[Exception] = ToolRefused) -> Callable[..., Awaitable[Any]]:
    def run(service: str, arguments: dict[str, Any]) -> Any:
        site = None
        try:
            site = sites.get(service)
            return tool(sites.changer(service) if tool in CHANGING else site, **arguments)
        except (Refused, DatabaseError) as error:
            raise refusal(site.vault.redact(str(error)) if site else str(error)) from None

    async def call(service: str, **arguments: Any) -> Any:
        # The tool runs in a thread, which finishes even if the caller dies. So no write is abandoned halfway.
        return await asyncio.get_running_loop().run_in_executor(_pool, run, service, arguments)

    signature = inspect.signature(tool)
    first, *rest = signature.parameters.values()
    functools.update_wrapper(call, tool, ("__name__", "__doc__"))
    vars(call).pop("__wrapped__")
    vars(call)["__signature__"] = signature.replace(parameters=[first.replace(name="service", annotation=str), *rest])
    return call


def build(sites: Sites) -> Endpoint:
    server = Endpoint()
    for tool in READING + OPERATING + CHANGING:
        server.add_tool(exposed(tool, sites), read_only=tool in READING)
    foreign = Foreign(sites)
    server.add_tool(foreign.foreign_tools)
    server.add_tool(foreign.foreign_call)
    if sites.waker:
        server.add_tool(sites.waker.next_triggers)
    return server


@contextmanager
def holding(sites: Sites, patience: float = LOCK_PATIENCE) -> Iterator[None]:
    """Holds the lock that allows writes to these services, and reverts any trial that is left unattended."""
    lock = sites.state.lock("tools", patience)
    if lock is None:
        raise UsageError(f"another tool server is using {sites.state.folder}")
    stop = threading.Event()
    with lock:
        sites.open_journals()
        threading.Thread(target=sites.enforce_leases, args=[stop], daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            sites.end_trials(STOP_PATIENCE)


async def serve(sites: Sites, stop: asyncio.Event) -> None:
    """Serves on a Unix socket in a folder that only this user can enter, because the tools can write."""
    sites.waker = waker = Waker()
    config = uvicorn.Config(
        RequestBodyLimitMiddleware(build(sites), max_body_size=LARGEST_REQUEST),
        log_config=None,
        log_level="critical",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=0.2,  # type: ignore[arg-type]
        timeout_keep_alive=3600,
    )
    server = uvicorn.Server(config)
    with holding(sites), socket(AF_UNIX) as listener:
        sites.state.socket.unlink(missing_ok=True)
        listener.bind(str(sites.state.socket))
        sites.state.socket.chmod(0o600)
        serving = asyncio.create_task(server._serve([listener]))  # `serve` would take over the signal handlers
        await asyncio.wait([serving, asyncio.create_task(stop.wait())], return_when=asyncio.FIRST_COMPLETED)
        waker.close()
        server.should_exit = True
        await serving
