import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bench.probe import SLOW_SECONDS, Page, Probe, Request, covered, down_spans


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        state = self.server.states.get(self.path)
        self.server.asked.append(self.path)
        if state == "frozen":
            self.server.thawed.wait()
        self.send_response(500 if state == "error" else 200)
        self.end_headers()
        self.wfile.write(b"Oops" if state == "wrong text" else b"Welcome")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.states, server.asked, server.thawed = {}, [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.thawed.set()
        server.shutdown()


def test_each_page_is_down_for_as_long_as_it_was_broken(server):
    server.states = {"/a": "error", "/b": "wrong text", "/c": "frozen"}
    pages = {name: Page(server.server_port, f"/{name}", "Welcome") for name in "abcd"}
    with contextlib.closing(Probe(pages)) as probe:
        began = time.time()
        time.sleep(0.6)
        del server.states["/a"]
        first = time.time() - began
        time.sleep(SLOW_SECONDS)
        assert probe.healthy_since() is None
        assert server.asked.count("/c") == 1 < server.asked.count("/d")
        server.states.clear()
        server.thawed.set()
        mended = time.time()
        while not probe.healthy_since():
            time.sleep(0.02)
    down = {name: covered(spans) for name, spans in probe.spans().items()}
    assert down == pytest.approx({"a": first, "b": mended - began, "c": mended - began, "d": 0}, abs=0.4)
    assert probe.healthy_since() == pytest.approx(mended, abs=0.4)


def test_an_outage_lasts_from_the_first_failure_to_the_next_right_answer():
    requests = [(0, 0.1, True), (1, 1.1, False), (2, 2.1, False), (3, 3.1, True), (4, 6, True), (7, 7.1, False)]
    assert down_spans([Request(*each) for each in requests]) == [(1, 3.1), (4, 6), (7, 7.1)]


def test_a_second_in_which_several_pages_were_down_counts_once():
    assert covered([(5, 6), (0, 3), (1, 2), (2, 4)]) == 5
    assert covered([]) == 0
