"""HTTP: from a request to its view, and from a failure to a page and a log entry."""

import logging
import re
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from . import auth, health, views
from .site import Refusal, Request, Response, Site

PUBLIC = {"views.home", "views.login", "views.logout", "health.health", "health.metrics"}
LARGEST_FORM = 10_000
log = logging.getLogger("crm")


def _view(name: str) -> Callable[[Request], Response]:
    module, _, function = name.partition(".")
    view: Callable[[Request], Response] = getattr({"views": views, "health": health}[module], function)
    return view


def _error_page(request: Request, status: int, message: str) -> Response:
    try:
        return request.render("error.html", status, code=status, message=message)
    except Exception:
        return Response(f"Error {status}", status)


def answer(request: Request) -> Response:
    name = request.site.config.routes.get(request.path)
    try:
        if name is None:
            raise Refusal(404, "no route has this address")
        if name not in PUBLIC and request.user is None:
            return Response("", 303, {"Location": "/login"})
        return _view(name)(request)
    except Refusal as refusal:
        log.warning("%r answered %d: %s", request.path, refusal.status, refusal)
        return _error_page(request, refusal.status, str(refusal))
    except Exception:
        log.exception("%r answered 500", request.path)
        return _error_page(request, 500, "something went wrong on our side")


class Server(ThreadingHTTPServer):
    def __init__(self, listener: socket.socket, site: Site) -> None:
        super().__init__(listener.getsockname(), Handler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.site = listener, site


class Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        self._serve(None)

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > LARGEST_FORM:
            self.send_error(413)
        else:
            self._serve(dict(parse_qsl(self.rfile.read(int(length)).decode(errors="replace"))))

    def _serve(self, form: dict[str, str] | None) -> None:
        site, (path, _, query) = self.server.site, self.path.partition("?")
        session = re.search(r"\bcrm_session=([\w.-]+)", self.headers.get("Cookie", ""))
        user = auth.identify(site.config, session[1] if session else "", self.headers.get("Authorization", ""))
        with ExitStack() as cleanup:
            response = answer(Request(site, path, dict(parse_qsl(query)), form, user, cleanup))
        routed = path in site.config.routes
        site.answers[path if routed else "other", response.status] += 1
        if user == "monitor":
            site.latest = site.latest | {path: response.status}
        body = response.body.encode()
        headers = {"Content-Type": "text/html; charset=utf-8", "Cache-Control": "no-store"} | response.headers
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in (headers | {"Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Only failures are logged; the metrics count the rest."""
