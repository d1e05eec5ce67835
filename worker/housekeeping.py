"""The worker's chores in the store. Any worker may do them, and two at once do no harm."""

import asyncio
import logging
import time
from datetime import timedelta

from temporalio.client import Client

from mayday.store import pruning
from mayday.store.connection import Store
from mayday.store.incident import archive
from mayday.store.tables import now
from temporal_client.histories import TemporalAway, archive_incident

POLL_SECONDS = 2
TIDY_SECONDS = 1200  # well within Temporal's shortest retention, which is an hour
LONGEST_WAIT = 300
log = logging.getLogger("mayday")


async def keep_house(client: Client, store: Store) -> None:
    tidied = float("-inf")
    waits: dict[str, tuple[float, float]] = {}  # incident -> its next try, and the wait before that
    while True:
        await asyncio.sleep(POLL_SECONDS)
        tidying = time.monotonic() > tidied + TIDY_SECONDS
        try:
            open_since = now() - timedelta(seconds=TIDY_SECONDS) if tidying else None
            due = await asyncio.to_thread(archive.due, store, client.namespace, open_since)
            waits = {incident.id: waits.get(incident.id, (0, POLL_SECONDS / 2)) for incident in due}
            for incident in due:
                next_try, wait = waits[incident.id]
                if time.monotonic() >= next_try:
                    # An incident is due again if a notice is still being sent, or if archiving failed. Neither holds up
                    # the others.
                    waits[incident.id] = time.monotonic() + wait, min(1.5 * wait, LONGEST_WAIT)
                    await archive_incident(store, client, incident)
            if tidying:
                await asyncio.to_thread(pruning.tidy, store)
                tidied = time.monotonic()
        except TemporalAway:
            pass
        except Exception as error:  # a chore must never stop the Watchman
            log.warning("cannot archive or tidy yet: %s", getattr(error, "orig", None) or repr(error))
            await asyncio.sleep(10)
