import json
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from click.testing import CliRunner

from cli.main import mayday
from mayday.errors import UsageError
from mayday.rules.health import CheckResult, Health
from mayday.state import State
from mayday.store import services
from mayday.store.connection import Store
from mayday.store.incident import incidents


class Said:
    def __init__(self, result):
        refused = isinstance(result.exception, UsageError)
        if result.exception and not refused and not isinstance(result.exception, SystemExit):
            raise result.exception
        self.code = 2 if refused else result.exit_code
        self.text = result.output + (str(result.exception) if refused else "")
        self.stdout = result.stdout

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def places(tmp_path):
    """The options that name the settings and the state of `run_mayday`."""
    return ["--config", str(tmp_path / "mayday.toml"), "--state", str(tmp_path / "state")]


@pytest.fixture
def terminal(places):
    """Runs a command in this process, which spares each call seconds of imports."""

    def run(verb, *words, input=None, color=False):
        options = {"check": places[:2], "init": places[:2], "schema": []}.get(verb, places)
        return Said(CliRunner().invoke(mayday, [verb, *options, *map(str, words)], input=input, color=color))

    return run


class Pages(ThreadingHTTPServer):
    """Serves `pages`: path -> body, (status, body, headers), or a function that returns either."""

    def __init__(self, pages):
        self.pages, self.asked = pages, []
        super().__init__(("127.0.0.1", 0), Page)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(*_)

    def close(self):
        self.shutdown()
        self.server_close()


class Page(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.last_headers = self.headers
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        page = self.server.pages.get(self.path, (404, "", {}))
        page = page() if callable(page) else page
        status, body, headers = page if isinstance(page, tuple) else (200, page, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else body.encode())

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def serve(closing):
    return lambda pages: closing(Pages(pages))


@pytest.fixture
def record(tmp_path):
    """A store that no Mayday is using, and the id of its one open incident."""
    store = Store(State(tmp_path / "state").prepare().database_url)
    services.register(store, "queue", {"shop": {}})
    health = Health(checks=(CheckResult(name="home", symptom="status", detail="answers 500"),), at=time.time())
    yield store, incidents.open_one(store, "shop", health, health.summary)
    store.engine.dispose()
