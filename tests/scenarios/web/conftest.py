import socket

import pytest
from playwright.sync_api import sync_playwright

from tests.scenarios.web.browsing import CHROMIUM, DESKTOP, OFFLINE, PHONE, Visitor
from tests.scenarios.web.serving import Client, Served
from tests.support.apps.shop import write_toml


@pytest.fixture
def serve_page(tmp_path, shop, closing, monkeypatch):
    nobody = closing(socket.socket())  # bound and never listening, so that Temporal is down
    nobody.bind(("127.0.0.1", 0))
    monkeypatch.setenv("TEMPORAL_ADDRESS", f"127.0.0.1:{nobody.getsockname()[1]}")
    monkeypatch.setattr("temporal_client.answers.SIGNAL_SECONDS", 0.1)

    def start(more="", folder="state"):
        return closing(Served(write_toml(tmp_path / "mayday.toml", [shop.settings()], more), tmp_path / folder))

    return start


@pytest.fixture
def room(serve_page):
    return serve_page()


@pytest.fixture
def client(room, closing):
    return closing(Client(room))


# Not for the session: Playwright holds this thread's event loop, which the asynchronous tests need.
@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def visit(browser, closing):
    return lambda mayday, screen=DESKTOP, **options: closing(Visitor(browser, mayday, screen, **options))


@pytest.fixture(params=[DESKTOP, PHONE], ids=["desktop", "phone"])
def screen(request):
    return request.param
