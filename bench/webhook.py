"""A real webhook on the loopback address, which notes when each notice arrived."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any


class Webhook:
    def __init__(self) -> None:
        self._notices: list[tuple[float, dict[str, Any]]] = []
        notices = self._notices

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                notices.append((time.time(), json.loads(body)))
                self.send_response(204)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=[0.1], daemon=True).start()

    def diagnoses(self) -> list[tuple[float, dict[str, Any]]]:
        """Each diagnosis that a notice held, with the moment of its arrival, oldest first."""
        return [(at, found) for at, notice in self._notices if (found := notice["incident"].get("diagnosis"))]

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
