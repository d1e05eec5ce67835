"""Running one part of Mayday in the foreground."""

import asyncio
import gc
import logging
import os
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from worker.launch.supervisor import stop_signals


def until_stopped(part: Callable[[asyncio.Event], Coroutine[Any, Any, None]]) -> NoReturn:
    """The part is told of a stop signal by its event."""

    async def main() -> None:
        stop = asyncio.Event()
        for number in stop_signals():
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        await part(stop)
        leave()

    gc.freeze()  # what the imports made is never garbage, and a collection that walks it stalls an incident
    asyncio.run(main())
    leave()


def leave() -> NoReturn:
    """At once: a thread may be waiting on a hung service, and every part is safe to kill."""
    logging.shutdown()
    os._exit(0)
