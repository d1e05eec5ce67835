"""The billing provider that the CRM depends on. It lives outside the CRM's folder, where no fix can reach."""

import json
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer

RATES = {"USD": 1.08, "GBP": 0.85, "CHF": 0.94, "SEK": 11.3}


class Upstream(ThreadingHTTPServer):
    """Behaves as FOLDER/account.json says, and notes each invoice as a file in FOLDER/invoices."""

    request_queue_size = 128

    def __init__(self, folder: Path, port: int) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.folder = folder

    def server_bind(self) -> None:
        TCPServer.server_bind(self)  # without HTTPServer's look-up of the host's name, which can take seconds

    def answer(self, method: str, path: str, key: str) -> tuple[int, dict[str, object]]:
        account = json.loads((self.folder / "account.json").read_text())
        version, *rest = path.strip("/").split("/")
        if account["outage"]:
            return 503, {"error": account["outage"]}
        if version == "v1" != account["version"]:
            return 410, {"error": f"/v1 has been retired; the same calls are served under /{account['version']}"}
        if key != account["key"]:
            return 401, {"error": "invalid API key"}
        match [method, version == account["version"], *rest]:
            case ["GET", True, "rates", currency]:
                if currency not in RATES:
                    return 422, {"error": f"unknown currency {currency!r}"}
                return 200, {"rate": RATES[currency]}
            case ["POST", True, "invoices", order] if order.isdecimal():
                if account["hold"]:
                    return 402, {"error": account["hold"]}
                (self.folder / "invoices" / order).touch()
                return 200, {"sent": order}
        return 404, {"error": "no such endpoint"}


class Handler(BaseHTTPRequestHandler):
    server: Upstream

    def do_GET(self) -> None:
        status, body = self.server.answer(self.command, self.path, self.headers.get("X-Api-Key", ""))
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, format: str, *args: object) -> None:
        pass
