"""Makes one attempt to send to one target. The URL is a secret, so no failure quotes it or a library's message."""

import asyncio
import json
import logging
import re
import secrets
import ssl
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import httpx2

from mayday.config.outside import Notify
from mayday.notices import paging
from mayday.notices.message import Message, as_slack, as_text, without_incident
from mayday.rules.value import short_hash

LONGEST_RETRY_AFTER = 3600
TITLE_MARKUP = 12  # the most characters that Apprise puts around a title in a body
SEVERITIES = {
    "resolved": "success",
    "recovered": "success",
    "opened": "warning",
    "diagnosis": "warning",
    "first_write": "warning",
    "needs_approval": "warning",
    "reminder": "warning",
    "warning": "warning",
    "inconclusive": "failure",
    "needs_attention": "failure",
}

for _name in ("httpx2", "urllib3"):  # each of them logs addresses
    logging.getLogger(_name).setLevel(logging.CRITICAL)
# So does Apprise, but only its warnings tell a refusal from an outage. They go into its result, and nowhere else.
logging.getLogger("apprise").setLevel(logging.WARNING)
logging.getLogger("apprise").addHandler(logging.NullHandler())
logging.getLogger("apprise").propagate = False
_STATUS_IN_WARNING = re.compile(r"\b(?:error=|status=|HTTP )([3-5]\d\d)\b")


class Undelivered(Exception):
    """`unexplained` means that nothing tells whether the target is down or refuses this one notice."""

    def __init__(
        self, cause: str, final: bool = False, retry_after: float | None = None, unexplained: bool = False
    ) -> None:
        super().__init__(cause)
        self.final, self.retry_after, self.unexplained = final, retry_after, unexplained


def _is_final(status: int) -> bool:
    return status < 500 and status not in (408, 429)


def by_id(targets: Sequence[Notify]) -> dict[str, Notify]:
    """Gives each target an id that reveals no URL.

    The id survives a new password or path, and the removal of a target on another host.
    """
    hosts = [f"{t.kind} {t.url.partition('://')[2].split('/')[0].rpartition('@')[2].split('?')[0]}" for t in targets]
    return {short_hash(host, str(hosts[:n].count(host)))[:8]: targets[n] for n, host in enumerate(hosts)}


async def send(target: Notify, message: Message) -> None:
    """Sends the notice once. Raises Undelivered if that fails."""
    try:
        async with asyncio.timeout(target.timeout):
            if target.kind == "apprise":
                await _in_own_thread(target, message)
            else:
                await _post(target, as_slack(message) if target.kind == "slack" else message.model_dump(mode="json"))
    except TimeoutError:
        raise Undelivered(f"no answer within {target.timeout:g} s") from None


def send_test(target: Notify) -> str | None:
    """Sends a notice with the event `test`, once. Returns why it failed."""
    message = without_incident(
        secrets.token_hex(8), "test", "test", "test", "Notices reach this target. Nothing is wrong."
    )
    try:
        asyncio.run(send(target, message))
    except Undelivered as failure:
        return str(failure)
    return None


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def _post(target: Notify, body: dict[str, Any]) -> None:
    content, headers = json.dumps(body), {"Content-Type": "application/json", "User-Agent": "mayday"}
    try:
        async with (
            httpx2.AsyncClient(verify=_tls(), timeout=None) as client,
            client.stream("POST", target.url, content=content, headers=headers) as response,
        ):
            status, wait = response.status_code, response.headers.get("Retry-After", "")
    except (httpx2.InvalidURL, UnicodeError):
        raise Undelivered("the url is not valid", final=True) from None
    except httpx2.HTTPError as error:
        raise Undelivered(f"it cannot be reached ({type(error).__name__})") from None
    if 300 <= status < 400:
        raise Undelivered(f"it answered {status}, and redirects are not followed; give the final url", final=True)
    if not 200 <= status < 300:
        after = max(1, min(float(wait), LONGEST_RETRY_AFTER)) if wait.isdecimal() else None
        raise Undelivered(f"it answered {status}", final=_is_final(status), retry_after=after)


async def _in_own_thread(target: Notify, message: Message) -> None:
    """Sends in a thread of its own.

    The loop's shared threads serve the store, and a hung mail server would block them.
    """
    threads = ThreadPoolExecutor(1, "notice")
    try:
        await asyncio.get_running_loop().run_in_executor(threads, _through_apprise, target, message)
    finally:
        threads.shutdown(wait=False)


def _room(service: Any, title: str) -> int:
    """The characters that a service takes in a body. Apprise puts the title there if the service has no other place."""
    shared = service.title_maxlen <= 0 or service.overflow_amalgamate_title
    return int(service.body_maxlen) - (len(title) + TITLE_MARKUP if shared else 0)


def _through_apprise(target: Notify, message: Message) -> None:
    if not paging.is_pager(target):
        _notify(target.url, message, SEVERITIES.get(message.event, "info"))
        return
    for url in paging.urls(target, message):  # PagerDuty may give a mere warning a low urgency, which wakes nobody
        _notify(url, message, "info" if message.event == "test" else "failure")


def _notify(url: str, message: Message, severity: str) -> None:
    import apprise  # slow to import, and few use it

    sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="Mayday", app_desc="Mayday"))
    try:
        if not sender.add([url]):
            raise Undelivered("Apprise cannot read the url, or lacks a package for its service", final=True)
        body = as_text(message, _room(sender[0], message.title))
        kind = apprise.NotifyType(severity)
        with sender.notify(body, message.title, kind, body_format=apprise.NotifyFormat.TEXT) as sent:
            if sent:
                return
            statuses = [int(found) for entry in sent.logs() for found in _STATUS_IN_WARNING.findall(entry.message)]
    except Undelivered:
        raise
    except Exception as error:  # whatever a plugin raises can quote the URL
        raise Undelivered(f"Apprise failed ({type(error).__name__})", unexplained=True) from None
    if statuses:
        raise Undelivered(f"it answered {statuses[-1]}", final=all(map(_is_final, statuses)))
    raise Undelivered("Apprise could not deliver it; check the address and the credentials", unexplained=True)
