import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.servers.postgres import postgres  # noqa: F401


class Monitor(ThreadingHTTPServer):
    """Somebody outside, who counts the watchdog's pings."""

    def __init__(self):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(self.server.status)
                self.end_headers()
                self.server.pings += 1

            def log_message(self, *args):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.pings, self.status = 0, 200
        self.table = f'[watchdog]\nurl = "http://127.0.0.1:{self.server_port}/private-key"\ninterval = "100ms"\n'
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


@pytest.fixture
def monitor():
    with contextlib.closing(Monitor()) as server:
        yield server
