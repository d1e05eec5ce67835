"""What the supervisor loads before it forks the worker, the tool server and the web page."""

import contextlib
import importlib

from cli.main import main
from worker.launch.forking import Forker

PARTS = ("cli.running", "mayday.tools.server.serving", "worker.run", "web.server")
# The libraries import these on first use, which each part would do for itself.
LATE = (
    "anyio._backends._asyncio",
    "httpcore2",
    "sqlalchemy.dialects.sqlite",
    "uvicorn.lifespan.on",
    "uvicorn.protocols.http.auto",
)


def load() -> None:
    """Loads even what only one part needs, because an import in a fork copies more shared pages than it adds."""
    for name in PARTS:
        importlib.import_module(name)
    for name in LATE:
        with contextlib.suppress(ImportError):  # a later release may have moved it
            importlib.import_module(name)

    from web.app import routers
    from worker import registry

    routers()
    registry.workflows()
    registry.activities()


def forker() -> Forker:
    return Forker(load, main)
