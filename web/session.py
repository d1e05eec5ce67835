"""A browser's sign-in: a signed cookie, which does not hold the token.

A session ends when it is signed out, when its cookie expires, or when the token changes.
"""

import hmac
import secrets
import time
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request, Response

from mayday.store import sign_outs
from web.context import InRoom, Room

LIFETIME = 30 * 86400
CSRF_HEADER = "X-CSRF-Token"


def _signature(room: Room, purpose: str, text: str = "") -> str:
    return hmac.new(room.token.encode(), f"{purpose}:{text}".encode(errors="replace"), "sha256").hexdigest()


def _is_signed(room: Room, purpose: str, text: str, signature: str) -> bool:
    return hmac.compare_digest(signature.encode(errors="replace"), _signature(room, purpose, text).encode())


def _cookie_name(room: Room) -> str:
    """Cookies ignore ports, so two Maydays on one host need two names."""
    return f"mayday-{_signature(room, 'name')[:6]}"


def is_https(request: Request, room: Room) -> bool:
    """For the browser. A proxy may have ended the TLS without saying so."""
    public = urlsplit(room.config.current.web.url or "")
    return request.url.scheme == "https" or (public.scheme == "https" and public.hostname == request.url.hostname)


def sign_in(request: Request, response: Response, room: Room) -> None:
    # A browser that signs in again keeps its session, so that its other tabs keep working.
    nonce = _live_session(request, room) or secrets.token_hex(16)
    text = f"{nonce}.{int(time.time()) + LIFETIME}"
    secure = is_https(request, room)
    # Lax, so that a link in a notice opens the incident.
    cookie = f"{text}.{_signature(room, 'session', text)}"
    response.set_cookie(_cookie_name(room), cookie, max_age=LIFETIME, httponly=True, samesite="lax", secure=secure)


def sign_out(session: str, response: Response, room: Room) -> None:
    sign_outs.record(room.store, session, int(time.time()) + LIFETIME)
    response.delete_cookie(_cookie_name(room), httponly=True)


def _session_in_cookie(request: Request, room: Room) -> str | None:
    text, _, signature = request.cookies.get(_cookie_name(room), "").rpartition(".")
    if not _is_signed(room, "session", text, signature):
        return None
    nonce, _, expires = text.partition(".")
    return nonce if int(expires) > time.time() else None


def _live_session(request: Request, room: Room) -> str | None:
    session = _session_in_cookie(request, room)
    return session if session and not sign_outs.among(room.store, [session]) else None


def csrf_token(request: Request, room: Room) -> str | None:
    """It does not read the store, because the page that says that the store is down needs it too."""
    session = _session_in_cookie(request, room)
    return session and _signature(room, "csrf", session)


def require_session(request: Request, room: InRoom) -> str:
    session = _live_session(request, room)
    if session is None:
        raise HTTPException(401, "you are signed out; reload the page to sign in")
    # SameSite is not enough: to a browser, another port of this host is the same site.
    if request.method != "GET" and not _is_signed(room, "csrf", session, request.headers.get(CSRF_HEADER, "")):
        raise HTTPException(403, "this request did not come from the page, so nothing was done; reload the page")
    return session


InSession = Annotated[str, Depends(require_session)]
