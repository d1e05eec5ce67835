"""Takes a kept fix back to the repository. No incident waits for it, so a forge that is away holds up no healing."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

from activities.delivery.steps import name_culprit, open_request, push_branch
from activities.host import Ref
from activities.incident.notice import Happening, post_notice
from workflows.presets import UNBOUNDED, run_here

DELIVERY = "delivery"  # a stored format
# Each activity gives up by itself after a week, so that it can record that it did.
UNTIL_DELIVERED = RetryPolicy(initial_interval=timedelta(seconds=1), maximum_interval=timedelta(minutes=10))
# This is longer than for a trial's steps, because nobody waits for it and a second bisection would be wasted work.
HEARTBEAT = timedelta(seconds=15)


@workflow.defn(name=DELIVERY)
class DeliveryWorkflow:
    @workflow.run
    async def run(self, ref: Ref) -> None:
        await _step(name_culprit, ref, "name the bad commit")
        if await _step(push_branch, ref, "push the fix as a branch"):
            await _step(open_request, ref, "open a pull request")
            await run_here(post_notice, Happening(ref=ref, event="proposed"), "post the notice: proposed")


async def _step(activity: Callable[[Ref], Awaitable[bool]], ref: Ref, summary: str) -> bool:
    return await workflow.execute_activity(
        activity,
        ref,
        start_to_close_timeout=UNBOUNDED,
        heartbeat_timeout=HEARTBEAT,
        retry_policy=UNTIL_DELIVERED,
        summary=summary,
    )
