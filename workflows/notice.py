"""Telling people what happened, without ever holding up a fix."""

from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import FailureError, is_cancelled_exception

from activities.incident.notice import NOTICE, POST, Delivery, Happening, deliver_notice, post_notice
from workflows.incident.case import Case
from workflows.presets import UNBOUNDED, run_here

# The activity itself gives up after a day, so that it can record that it did.
UNTIL_DELIVERED = RetryPolicy(initial_interval=timedelta(seconds=1), maximum_interval=timedelta(minutes=2))
# This is longer than for other steps, because restarting an attempt that is only slow would tell people twice.
DELIVERY_HEARTBEAT = timedelta(seconds=15)


async def notify(case: Case, event: str) -> None:
    """Posts a notice about the incident. `event` is opened, needs_approval, reminder, or a status."""
    if not case.terms.notifies and (case.briefs or not workflow.patched("own-failure")):
        return
    try:
        await run_here(post_notice, Happening(ref=case.ref, event=event), f"post the notice: {event}")
    except FailureError as error:
        _log_unless_cancelled(error)


def _log_unless_cancelled(error: FailureError) -> None:
    if is_cancelled_exception(error):
        raise error
    workflow.logger.warning("a notice is lost: %s", error.cause or error)


@workflow.defn(name=NOTICE)
class NoticeWorkflow:
    """Delivers one incident's notices to one target, in order.

    It is not a child workflow, so it outlives the incident.
    """

    def __init__(self) -> None:
        self._outbox: list[Delivery] = []

    @workflow.run
    async def run(self) -> None:
        while self._outbox:
            delivery = self._outbox.pop(0)
            try:
                await workflow.execute_activity(
                    deliver_notice,
                    delivery,
                    start_to_close_timeout=UNBOUNDED,
                    heartbeat_timeout=DELIVERY_HEARTBEAT,
                    retry_policy=UNTIL_DELIVERED,
                    summary=f"deliver: {delivery.event}",
                )
            except FailureError as error:
                _log_unless_cancelled(error)

    @workflow.signal(name=POST)
    def post(self, delivery: Delivery) -> None:
        self._outbox.append(delivery)
