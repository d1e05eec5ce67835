"""Running a service's checks."""

import contextlib
import functools
import glob
import html
import os
import re
import socket
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import httpx2

from mayday.config import Check, Service
from mayday.rules.health import CheckResult, Symptom
from mayday.rules.value import clip
from mayday.tools import commands
from mayday.tools.monitor.logs import Logs
from mayday.tools.monitor.pings import Pings
from mayday.tools.secrecy.vault import Vault

BODY_BYTES = 2 << 20
DETAIL_CHARS = 700
_UNREACHABLE = re.compile(r"connection refused|could not connect|can.?t connect|failed to connect|no response", re.I)
_pool = ThreadPoolExecutor(512, thread_name_prefix="check")


class Reading(NamedTuple):
    symptom: Symptom
    detail: str = ""
    status: int | None = None
    framable: bool = True


@functools.cache
def _client() -> httpx2.Client:
    # No connection is kept: one that outlived a reload would ask the old process.
    return httpx2.Client(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0), trust_env=False)


def get(url: str, timeout: float, headers: dict[str, str] | None = None) -> tuple[httpx2.Response, str]:
    """The response and the start of its body. No cookie is sent, and no redirect followed."""
    deadline = time.monotonic() + timeout
    extensions = {"timeout": httpx2.Timeout(timeout).as_dict()}
    request = httpx2.Request("GET", url, headers=headers, extensions=extensions)
    request.headers.setdefault("User-Agent", "mayday")
    body = bytearray()
    with contextlib.closing(_client().send(request, stream=True)) as response:
        for chunk in response.iter_bytes():
            body += chunk
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("the body came too slowly")
            if len(body) >= BODY_BYTES:
                break
        return response, _decoded(body, response)


def _decoded(body: bytearray, response: httpx2.Response) -> str:
    """An older site names its encoding in the page, not in a header."""
    in_page = re.search(rb"<meta[^<>]{0,200}charset=[\"']?([\w-]{1,30})", body[:2048], re.IGNORECASE)
    try:
        return body.decode(response.charset_encoding or (in_page[1].decode() if in_page else "utf-8"), "replace")
    except (LookupError, UnicodeError):
        return body.decode(errors="replace")


def _visible(body: str) -> str:
    """What a person would read of a page, in whole lines so that no secret is cut in two."""
    start = body if len(body) <= 50_000 else body[:50_000].rpartition("\n")[0]
    text = html.unescape(re.sub(r"(?is)<(script|style)\b.*?(?:</\1>|$)|<[a-z/!][^<>]*>", " ", start))
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))


def _may_be_framed(headers: httpx2.Headers) -> bool:
    """By a page of another origin. As in a browser, `frame-ancestors` overrules the older header."""
    lists = re.findall(r"(?i)frame-ancestors\b([^;,]*)", headers.get("Content-Security-Policy", ""))
    if lists:
        return all("*" in ancestors.split() for ancestors in lists)
    return not re.search(r"(?i)deny|sameorigin", headers.get("X-Frame-Options", ""))


@dataclass
class Checks:
    service: Service
    vault: Vault
    logs: Logs
    pings: Pings | dict[str, float]

    def run(self, only: Collection[str] | None = None) -> tuple[CheckResult, ...]:
        """Runs every check, or only those with these names."""
        checks = [check for check in self.service.check if only is None or check.name in only]
        running = [_pool.submit(self._one, check) for check in checks]
        wait(running, self.service.longest_check + 2)  # a name lookup, or headers that trickle in, obey no timeout
        return tuple(
            future.result() if future.done() else self._result(check, _late(check), check.timeout)
            for check, future in zip(checks, running, strict=True)
        )

    def _one(self, check: Check) -> CheckResult:
        began = time.monotonic()
        try:
            outcome = self._ask(check)
        except (httpx2.TimeoutException, TimeoutError):
            outcome = _late(check)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            outcome = Reading("down", f"cannot connect: {error or type(error).__name__}")
        seconds = time.monotonic() - began
        if outcome.symptom == "ok" and check.max_latency and seconds > check.max_latency:
            detail = f"took {seconds:.2f} s, over the limit of {check.max_latency:g} s"
            outcome = outcome._replace(symptom="slow", detail=detail)
        return self._result(check, outcome, seconds)

    def _result(self, check: Check, outcome: Reading, seconds: float) -> CheckResult:
        detail = clip(self.vault.redact(outcome.detail.strip()), DETAIL_CHARS) if outcome.detail else ""
        found = outcome._replace(detail=detail)._asdict()
        return CheckResult(name=check.name, seconds=round(seconds, 4), advisory=check.advisory, **found)

    def _ask(self, check: Check) -> Reading:
        if check.url:
            response, body = get(check.url, check.timeout, check.headers)
            status, framable = response.status_code, _may_be_framed(response.headers)
            if status != check.status if check.status else not 200 <= status < 300:
                detail = f"answers {status}, not {check.status or '2xx'}\n{_visible(body)}"
                return Reading("status", detail, status, framable)
            return _holds(check, body)._replace(status=status, framable=framable)
        if check.tcp:
            host, _, port = check.tcp.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), check.timeout).close()
            return Reading("ok")
        if check.command:
            done = commands.run(check.command, self.service.root, check.timeout)
            if done.status is None:
                return _late(check)
            if done.failure:
                return Reading("down" if _UNREACHABLE.search(done.output) else "exit", done.failure)
            return _holds(check, done.output)
        return self._aged(check)

    def _aged(self, check: Check) -> Reading:
        assert check.max_age
        if check.log:
            line = self.logs.matched_within(check.log, check.max_age)
            return Reading("log", f"the log says: {line}") if line else Reading("ok")
        if check.file:
            paths = glob.glob(check.file, root_dir=self.service.root, recursive=True, include_hidden=True)
            found = [info for name in paths if (info := _stat(self.service.root / name))]
            times = [info.st_mtime for info in found if info.st_size >= (check.min_size or 0)]
            files = f"{check.file} with at least {check.min_size} bytes" if check.min_size else check.file
            if not times:
                return Reading("stale", f"no file matches {files}")
            age, what = time.time() - max(times), f"the newest file of {files}"
        else:
            age, what = time.time() - self.pings.setdefault(check.name, time.time()), "the last ping"
        if age > check.max_age:
            return Reading("stale", f"{what} is {age:.0f} s old, over the limit of {check.max_age:g} s")
        return Reading("ok")


def _stat(path: Path) -> os.stat_result | None:
    """A job may prune its old files between the listing and this."""
    try:
        return path.stat()
    except OSError:
        return None


def _late(check: Check) -> Reading:
    return Reading("timeout", f"no answer within {check.timeout:g} s")


def _holds(check: Check, text: str) -> Reading:
    if check.contains and check.contains not in text:
        return Reading("content", f"the answer lacks {check.contains!r}\n{_visible(text)}")
    return Reading("ok")
