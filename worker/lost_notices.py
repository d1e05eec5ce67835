"""Posts notices again whose workflow somebody has ended in Temporal, so that ending it mutes nothing."""

import asyncio
import logging
from datetime import timedelta

from temporalio.client import Client

from activities.incident import notice
from mayday.store.tables import now

POLL_SECONDS = 10
log = logging.getLogger("mayday")


async def keep_reposting(client: Client, task_queue: str) -> None:
    """A notice that has arrived is on the incident's record, and is not sent twice."""
    reposted: set[str] = set()
    while True:
        await asyncio.sleep(POLL_SECONDS)
        since = now() - timedelta(seconds=notice.TRIED_FOR_SECONDS)
        query = (
            f"WorkflowType = '{notice.NOTICE}' AND TaskQueue = '{task_queue}'"
            f" AND ExecutionStatus IN ('Terminated', 'Canceled') AND CloseTime > '{since:%Y-%m-%dT%H:%M:%SZ}'"
        )
        try:
            ended = [each async for each in client.list_workflows(query, rpc_timeout=notice.RPC_TIMEOUT)]
            for run in sorted(ended, key=lambda each: each.start_time):
                if run.run_id not in reposted:
                    await _repost(client, task_queue, run.id, run.run_id)
                    reposted.add(run.run_id)
        except Exception as error:  # a chore must never stop the Watchman, and /healthz shows when Temporal is away
            log.debug("cannot look for lost notices: %r", error)


async def _repost(client: Client, task_queue: str, workflow_id: str, run_id: str) -> None:
    async for event in client.get_workflow_handle(workflow_id, run_id=run_id).fetch_history_events():
        signal = event.workflow_execution_signaled_event_attributes
        if signal.signal_name == notice.POST:
            try:
                (delivery,) = await client.data_converter.decode(signal.input.payloads, [notice.Delivery])
            except (ValueError, RuntimeError):  # anybody who reaches Temporal can send a signal
                continue
            await notice.hand_over(client, task_queue, delivery)
