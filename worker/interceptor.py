"""Wraps every activity, to give it its host and a heartbeat, and to limit the retries of a bug."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any

from sqlalchemy.exc import DBAPIError
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import ActivityInboundInterceptor, ExecuteActivityInput, Interceptor

from activities import signals
from activities.host import Host, Ref, current_host
from mayday.tools.api.client import ToolsUnreachable

MOST_ATTEMPTS = 8
ENOUGH_SLACK = 6  # seconds
log = logging.getLogger("mayday")


class Hosting(Interceptor):
    def __init__(self, host: Host) -> None:
        self._host = host

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Hosted(next, self._host)


class _Hosted(ActivityInboundInterceptor):
    def __init__(self, next: ActivityInboundInterceptor, host: Host) -> None:
        super().__init__(next)
        self._host = host

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        current_host.set(self._host)
        info = activity.info()
        _refuse_impostor(info, input.args)
        timeout = info.heartbeat_timeout
        beating = asyncio.create_task(_beat(timeout.total_seconds())) if timeout else None
        try:
            return await self.next.execute_activity(input)
        except ApplicationError:
            raise
        except ToolsUnreachable as error:
            raise ApplicationError(str(error), category=ApplicationErrorCategory.BENIGN) from None
        except DBAPIError as error:  # its own text would quote the statement and its values
            raise ApplicationError(f"the store failed: {type(error.orig).__name__}") from None
        except Exception as error:
            log.exception("%s failed", info.activity_type)
            raise ApplicationError(
                f"{type(error).__name__}: {error}", non_retryable=info.attempt >= MOST_ATTEMPTS
            ) from None
        finally:
            if beating:
                beating.cancel()


def _refuse_impostor(info: activity.Info, arguments: Sequence[Any]) -> None:
    """An incident has one workflow. A second one, started in Temporal under another id, may do nothing in its name."""
    for argument in arguments if info.workflow_type == "incident" else ():
        ref = getattr(argument, "ref", argument)
        if isinstance(ref, Ref) and info.workflow_id != signals.incident_workflow(ref.incident):
            raise ApplicationError(f"this is not the workflow of {ref.incident}", non_retryable=True)


async def _beat(timeout: float) -> None:
    """Sends heartbeats. Each one is a write in Temporal, so an activity with a long timeout sends few."""
    await asyncio.sleep(timeout / 4)
    while True:
        activity.heartbeat()
        await asyncio.sleep(max(timeout / 3, timeout - ENOUGH_SLACK))
