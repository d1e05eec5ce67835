"""`[watchdog]`: pings an outside monitor while this host is watching, so that the monitor alerts if pings stop."""

import asyncio
import functools
import logging
import time

import httpx2
from sqlalchemy.exc import SQLAlchemyError
from temporalio.client import Client

from activities.host import Host
from mayday.store import services
from mayday.store.incident import troubles
from temporal_client.connection import temporal_answers

POLL_SECONDS = 1
RETRY_SECONDS = 10
FETCH_SECONDS = 10
log = logging.getLogger("mayday")
_trust = functools.cache(httpx2.create_ssl_context)  # slow to load


async def keep_pinging(client: Client, host: Host, task_queue: str) -> None:
    tried, failure = float("-inf"), None
    while True:
        watchdog = host.config.current.watchdog
        if watchdog is None:
            await asyncio.sleep(POLL_SECONDS)
            continue
        left = tried + (min(watchdog.interval, RETRY_SECONDS) if failure else watchdog.interval) - time.monotonic()
        if left > 0:
            await asyncio.sleep(min(left, POLL_SECONDS))
        elif await _on_time(client, host, task_queue):
            tried, before = time.monotonic(), failure
            if (failure := await _fetch(watchdog.url)) and failure != before:
                log.warning("the watchdog's address %s", failure)
        else:
            await asyncio.sleep(min(watchdog.interval, POLL_SECONDS))


async def _on_time(client: Client, host: Host, task_queue: str) -> bool:
    """Returns whether patrols are on time, and Mayday can work on every open incident.

    It asks Temporal first, so that their state is fresh when the ping is sent.
    """
    if not await temporal_answers(client):
        return False
    try:
        watched, on_time = await asyncio.to_thread(services.punctuality, host.store, task_queue)
        troubled = await asyncio.to_thread(troubles.count, host.store, task_queue)
    except SQLAlchemyError:
        return False
    return 0 < watched == on_time and not troubled


async def _fetch(url: str) -> str | None:
    """Sends the ping, and returns what went wrong, if anything. The text omits the address, which is often a secret."""
    try:
        http = httpx2.AsyncClient(follow_redirects=True, timeout=None, verify=await asyncio.to_thread(_trust))
        async with asyncio.timeout(FETCH_SECONDS), http, http.stream("GET", url) as response:
            return None if response.is_success else f"answered {response.status_code}"
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError) as error:
        return f"cannot be reached ({type(error).__name__})"
