"""What every request passes: the Host check, and the headers that confine a page."""

import ipaddress
import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from web.context import Room

LARGEST_BODY = 1024 * 1024
# Probes, scrapers and webhooks come by names of their own, and none of these routes reads a cookie.
ANY_HOST = ("/healthz", "/metrics", "/api/alerts", "/ping/")
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


def policy_framing(url: str) -> str | None:
    """The policy of a page that frames this address. None if a policy cannot name it."""
    origin = re.match(r"https?://[A-Za-z0-9.-]+(:\d+)?(?=/|\Z)", url)
    return f"{POLICY}; frame-src {origin[0]}" if origin else None


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Guard:
    def __init__(self, app: ASGIApp, room: Room) -> None:
        self.app, self.room = app, room

    def _admits(self, scope: Scope) -> bool:
        """A name that somebody else's DNS points here must not reach the page."""
        host = host_of(f"//{Headers(scope=scope).get('Host', '')}")
        if is_loopback(host) or scope["path"].startswith(ANY_HOST):
            return True
        listening = (scope.get("server") or ("",))[0]
        return bool(host) and host in (listening, host_of(self.room.config.current.web.url or ""))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                headers.setdefault("Cache-Control", "no-cache" if scope["path"].startswith("/static/") else "no-store")
            await send(message)

        if self._admits(scope):
            return await self.app(scope, receive, send_confined)
        detail = "Mayday does not answer to this host name; set `url` under [web] in mayday.toml to this address"
        return await JSONResponse({"detail": detail}, 400)(scope, receive, send_confined)
