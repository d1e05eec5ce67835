"""Posting a notice for each target, and delivering it."""

import asyncio
import contextlib
import time
from datetime import timedelta
from urllib.parse import quote

from temporalio import activity
from temporalio.client import Client
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError

from activities.host import Ref, announce, host, step_key, stored
from mayday.config.outside import Notify
from mayday.notices import paging, sending
from mayday.notices.message import Message, without_incident
from mayday.rules import events
from mayday.rules.host.outlook import EarlyWarning
from mayday.rules.value import Value, short_hash
from mayday.store import warnings
from mayday.store.incident import notices

# Stored formats.
NOTICE = "notice"
POST = "post"

TRIED_FOR_SECONDS = 86400
GIVES_WAY_SECONDS = 120  # a notice that may have been refused for good holds up a later one for this long
WAITS_FOR_WARNING = 8  # attempts; a warning is stored just after it is posted
RPC_TIMEOUT = timedelta(seconds=5)


class Happening(Value):
    ref: Ref
    event: str


class Delivery(Value):
    """Names a notice and a target. What it says is in the store, and the target's URL in mayday.toml alone."""

    incident: str
    event: str
    notice: str
    target: str
    posted_at: float
    warning_of: str | None = None  # the service of an early warning, which has no incident


@activity.defn(name="post_notice")
async def post_notice(happening: Happening) -> None:
    """Each target has a workflow of its own for each incident, which keeps its notices in order."""
    await post(happening.ref, happening.event, step_key(happening.event))


async def post(ref: Ref, event: str, key: str) -> None:
    """Posts a notice from inside any activity. Notices with the same key are delivered once."""
    incident = ref.incident
    if not (wanted := _wanting(event)):
        return
    notice = short_hash(key)
    await stored(notices.draft, incident, notice, event)
    deliveries = [
        Delivery(incident=incident, event=event, notice=notice, target=t, posted_at=time.time()) for t in wanted
    ]
    try:
        await asyncio.gather(*map(_post, deliveries))
    except RPCError as error:
        raise ApplicationError(f"Temporal did not take the notice: {error.status.name}") from None


async def post_warning(service: str, warning: EarlyWarning) -> None:
    """Raises RPCError if Temporal does not take it. A repeat on the same day has the same id."""
    now = time.time()
    message = _warning_message(service, warning, now)
    name, notice = message.incident["id"], message.id
    for target in _wanting("warning"):
        await _post(
            Delivery(incident=name, event="warning", notice=notice, target=target, posted_at=now, warning_of=service)
        )


def _warning_message(service: str, warning: EarlyWarning, posted_at: float) -> Message:
    notice = short_hash(service, warning.key, str(posted_at // 86400))
    return without_incident(notice, "warning", f"{service}-warning-{notice[:8]}", service, warning.text)


async def _stored_message(delivery: Delivery) -> Message | None:
    """Only the store says what a notice holds, because anyone who can reach Temporal can post a delivery."""
    if not (service := delivery.warning_of):
        return await stored(notices.unsent, delivery.incident, delivery.notice, delivery.target)
    for warning in await stored(warnings.known, service):
        if (message := _warning_message(service, warning, delivery.posted_at)).id == delivery.notice:
            return message
    if activity.info().attempt < WAITS_FOR_WARNING:
        raise ApplicationError("the warning is not in the store yet", category=ApplicationErrorCategory.BENIGN)
    return None


def _wanting(event: str) -> list[str]:
    targets = sending.by_id(host().config.current.notify)
    return [name for name, target in targets.items() if paging.wants(target, event)]


async def post_once(ref: Ref, event: str, key: str) -> None:
    """For the Watchman, which comes upon the same thing at every look, and tries again at the next one."""
    if key not in host().posted:
        with contextlib.suppress(ApplicationError):
            await post(ref, event, key)
            host().posted.add(key)


async def _post(delivery: Delivery) -> None:
    await hand_over(activity.client(), activity.info().task_queue, delivery)


async def hand_over(client: Client, task_queue: str, delivery: Delivery) -> None:
    """Gives a delivery to its workflow, and starts that if need be."""
    await client.start_workflow(
        NOTICE,
        id=f"{NOTICE}-{delivery.incident}-{delivery.target}",
        task_queue=task_queue,
        task_timeout=timedelta(seconds=3),
        start_signal=POST,
        start_signal_args=[delivery],
        static_summary=f"notices of {delivery.incident}",
        rpc_timeout=RPC_TIMEOUT,
    )


@activity.defn(name="deliver_notice")
async def deliver_notice(delivery: Delivery) -> None:
    """Fails, to be retried, for as long as that can help."""
    message = await _stored_message(delivery)
    if message is None:
        return
    targets = sending.by_id(host().config.current.notify)
    if (target := targets.get(delivery.target)) is None:
        await _record(delivery, "was not sent: its target has left mayday.toml", delivered=False)
        return
    name = f"notify[{list(targets).index(delivery.target)}] ({target.kind})"
    try:
        await sending.send(target, message.model_copy(update={"link": _link(delivery)}))
    except sending.Undelivered as failure:
        age = time.time() - delivery.posted_at
        gives_way = failure.unexplained and age > GIVES_WAY_SECONDS and await _holds_up_another(delivery, target)
        if failure.final or gives_way or age > TRIED_FOR_SECONDS:
            await _record(delivery, f"did not reach {name}, and is given up: {failure}", delivered=False)
            return
        await _record(delivery, f"has not reached {name} yet: {failure}", delivered=False, last=False)
        delay = timedelta(seconds=failure.retry_after) if failure.retry_after else None
        raise ApplicationError(str(failure), next_retry_delay=delay, category=ApplicationErrorCategory.BENIGN) from None
    await _record(delivery, f"reached {name}", delivered=True)


async def _holds_up_another(delivery: Delivery, target: Notify) -> bool:
    waiting = await stored(notices.waiting, delivery.incident, delivery.target)
    return any(message.id != delivery.notice and paging.wants(target, message.event) for message in waiting)


def _link(delivery: Delivery) -> str | None:
    page = host().config.current.web.url
    with contextlib.suppress(OSError):  # no page has run with this state folder
        page = page or (host().state.folder / "url").read_text().strip()
    path = "" if delivery.warning_of else f"incidents/{quote(delivery.incident)}"
    return page and f"{page.rstrip('/')}/{path}"


async def _record(delivery: Delivery, outcome: str, delivered: bool, last: bool = True) -> None:
    text = f"the notice `{delivery.event}` {outcome}"
    notified = events.Notified(event=delivery.event, delivered=delivered)
    if delivery.warning_of:
        new = last or activity.info().attempt <= 2  # the first may have come before the warning was stored
    else:
        new = await stored(notices.record, delivery.incident, delivery.notice, delivery.target, text, notified, last)
    if new and not delivered:
        announce(delivery.incident, text)
