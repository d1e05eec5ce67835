"""The web process alone, over a store that a test fills. No worker runs, and Temporal is down."""

import asyncio
import re
import threading
import time

import httpx2

from mayday.config import LiveConfig, load
from mayday.rules.events import Note
from mayday.rules.health import CheckResult, Health
from mayday.state import State
from mayday.store import services
from mayday.store.connection import Store
from mayday.store.incident import incidents
from tests.support.api import Api
from tests.support.stored import ask_approval
from web.server import serve
from worker.launch.ports import listen
from worker.roster import about

DIFF = (
    "diff --git a/app.conf b/app.conf\n--- a/app.conf\n+++ b/app.conf\n@@ -1 +1 @@\n-backend = bad\n+backend = good\n"
)


def health(healthy=True, detail="answers 500", **fields):
    check = CheckResult(name="home", symptom="ok" if healthy else "status", detail=detail, seconds=0.02, **fields)
    return Health(checks=(check,), at=time.time())


class Served(Api):
    def __init__(self, config_path, state_folder):
        self.config_path, self.state = config_path, State(state_folder).prepare()
        self.store = Store(self.state.database_url)
        services.register(self.store, "queue", {each.name: about(each) for each in load(config_path).service})
        self.patrol()
        self.port = 0
        self.start()
        super().__init__(self.port)

    def start(self):
        listener = listen("127.0.0.1", self.port)
        self.port, self._loop, self._stop = listener.getsockname()[1], asyncio.new_event_loop(), asyncio.Event()

        def run():
            with listener, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(serve(LiveConfig(self.config_path), self.state, listener, self._stop))

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()

    def stop(self):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join(30)

    def close(self):
        self.http.close()
        self.stop()
        self.store.engine.dispose()

    def patrol(self, found=None, late_in=3600):
        services.record_patrol(self.store, "shop", time.time() + late_in, found or health())

    def open(self, detail="answers 500"):
        found = health(False, detail)
        return incidents.open_one(self.store, "shop", found, found.summary)

    def note(self, incident, kind, text="something", actor="verifier", status=None, **data):
        note = Note(kind=kind, actor=actor, text=text, data=data, status=status)
        incidents.record(self.store, incident, str(time.monotonic_ns()), note)

    def ask(self, incident, approval="first", diff=DIFF, **detail):
        detail = {"fix": "restore app.conf:1", "investigator": "changes", "cause": "An edit broke it."} | detail
        ask_approval(self.store, incident, approval, "fix", diff, detail, "needs approval")


class Client(httpx2.Client):
    """A signed-in browser's requests, without the browser."""

    def __init__(self, mayday):
        super().__init__(base_url=mayday.url, trust_env=False, timeout=60, verify=False)
        page = self.get("/login", params={"token": mayday.token}, follow_redirects=True)
        self.csrf = {"X-CSRF-Token": re.search(r'"X-CSRF-Token": "(\w+)"', page.text)[1], "HX-Request": "true"}

    def press(self, path, **fields):
        return self.post(path, data=fields, headers=self.csrf)
