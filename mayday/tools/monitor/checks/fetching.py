"""Sends one HTTP request, and gives up on it at a deadline."""

import contextlib
import functools
import os
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path
from typing import Any

import httpx2

BODY_BYTES = 2 << 20
USER_AGENT = "mayday"
FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError)


class UnreadableAuthority(OSError):
    pass


@functools.lru_cache(64)
def _client(authorities: str | None, _version: int) -> httpx2.Client:
    return httpx2.Client(
        verify=ssl.create_default_context(cafile=authorities) if authorities else True,
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),  # every check shares it, so it keeps none
        # No connection is kept: one that outlived a reload would ask the old process.
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        trust_env=False,
    )


def _client_for(url: httpx2.URL, ca: Path | None) -> httpx2.Client:
    file = (str(ca) if ca else os.environ.get("SSL_CERT_FILE")) if url.scheme == "https" else None
    try:
        return _client(file, os.stat(file).st_mtime_ns if file else 0)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise UnreadableAuthority(
            f"cannot read {file}, which {'ca' if ca else 'SSL_CERT_FILE'} names: {cause}"
        ) from None


@contextlib.contextmanager
def _hanging_up(deadline: float) -> Iterator[Callable[[str, dict[str, Any]], None]]:
    """Yields a trace hook that ends the connection at the deadline. A read timeout restarts with every byte."""

    def hang_up(connection: socket.socket) -> None:
        with contextlib.suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)

    def trace(event: str, info: dict[str, Any]) -> None:
        if event == "connection.connect_tcp.complete":
            connection = stack.enter_context(info["return_value"].get_extra_info("socket").dup())
            timer = threading.Timer(deadline - time.monotonic(), hang_up, [connection])
            timer.daemon = True
            timer.start()
            stack.callback(timer.cancel)

    with contextlib.ExitStack() as stack:
        try:
            yield trace
        except httpx2.TransportError:
            if time.monotonic() < deadline:
                raise
            raise httpx2.ReadTimeout("the answer came too slowly") from None


def send(
    request: httpx2.Request, deadline: float, ca: Path | None = None, most: int = BODY_BYTES
) -> tuple[httpx2.Response, str]:
    """The response and the start of its body. No redirect is followed. The deadline is in monotonic time."""
    client, body = _client_for(request.url, ca), bytearray()
    request.headers.setdefault("User-Agent", USER_AGENT)
    with _hanging_up(deadline) as trace:
        left = max(deadline - time.monotonic(), 0.001)
        request.extensions = {"timeout": httpx2.Timeout(left).as_dict(), "trace": trace}
        with contextlib.closing(client.send(request, stream=True)) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) >= most:
                    break
    if time.monotonic() > deadline:  # a body that ends with its connection looks whole after a hang-up
        raise httpx2.ReadTimeout("the answer came too slowly")
    return response, _decoded(body, response)


def get(
    url: str, timeout: float, headers: dict[str, str] | None = None, most: int = BODY_BYTES
) -> tuple[httpx2.Response, str]:
    return send(httpx2.Request("GET", url, headers=headers), time.monotonic() + timeout, most=most)


def _decoded(body: bytearray, response: httpx2.Response) -> str:
    """An older site names its encoding in the page, not in a header."""
    in_page = re.search(rb"<meta[^<>]{0,200}charset=[\"']?([\w-]{1,30})", body[:2048], re.IGNORECASE)
    try:
        return body.decode(response.charset_encoding or (in_page[1].decode() if in_page else "utf-8"), "replace")
    except (LookupError, UnicodeError):
        return body.decode(errors="replace")


def refused_certificate(error: BaseException | None) -> str | None:
    """Says why TLS did not trust the server, if that is what this error comes from."""
    while error is not None:
        if isinstance(error, UnreadableAuthority):
            return str(error)
        if isinstance(error, ssl.SSLCertVerificationError):
            return f"the TLS certificate is refused: {getattr(error, 'verify_message', error)}"
        error = error.__cause__ or error.__context__
    return None
