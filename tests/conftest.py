import contextlib
import os
import re

import pytest
from hypothesis import settings

from mayday.config import load
from mayday.state import State
from mayday.tools.site import Site
from tests.support.api import TOKEN
from tests.support.apps.shop import Shop, write_toml
from tests.support.processes import Up
from tests.support.waiting import until
from worker.launch.embedded import EmbeddedTemporal
from worker.launch.supervisor import Supervisor

pytest_plugins = ["tests.support.models", "tests.support.terminal"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=["too_slow"])
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False, max_examples=3000)
settings.load_profile("seeded")  # for the other, pass --hypothesis-profile thorough

# Tests talk only to servers that they started.
for name in [name for name in os.environ if name.startswith(("TEMPORAL_", "OPENAI_", "MAYDAY_"))]:
    del os.environ[name]
os.environ["DOCKER_HOST"] = "unix:///dev/null/no-engine"
os.environ["MAYDAY_TOKEN"] = TOKEN


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every program, so there a skip is a failure, but for what CI cannot install."""
    report = yield
    if (
        report.skipped
        and os.environ.get("FAIL_ON_SKIP")
        and not re.search("wards|may not mount|no git history", str(report.longrepr[2]))
    ):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    """One real Temporal server for each test process. TEMPORAL_ADDRESS names it from here on."""
    server = EmbeddedTemporal(State(tmp_path_factory.mktemp("temporal")).prepare())
    supervisor = Supervisor([server.child()])
    until(lambda: supervisor.tend() or server.ready(), "Temporal")
    os.environ["TEMPORAL_ADDRESS"] = f"127.0.0.1:{server.ports['grpc']}"
    os.environ["TEMPORAL_UI_URL"] = f"http://127.0.0.1:{server.ports['ui']}"
    yield os.environ["TEMPORAL_ADDRESS"]
    supervisor.stop()


@pytest.fixture
def closing():
    """Closes what it is given when the test ends, last first."""
    with contextlib.ExitStack() as stack:
        yield lambda thing: stack.enter_context(contextlib.closing(thing))


@pytest.fixture
def shop(tmp_path, closing):
    return closing(Shop(tmp_path / "shop"))


@pytest.fixture
def run_mayday(tmp_path, temporal, closing):
    """Starts Mayday in this process on `[[service]]` tables. Unless `cold`, it returns after a healthy patrol."""
    from tests.support.rig import Rig

    def start(*services, more="", cold=False):
        rig = closing(Rig(write_toml(tmp_path / "mayday.toml", services, more), tmp_path / "state"))
        if not cold:
            rig.await_patrol()
        return rig

    return start


@pytest.fixture
def mayday_up(tmp_path, closing):
    """The same through a real `mayday up`, with a Temporal server of its own. It costs seconds more."""

    def start(*services, more="", cold=False, **environment):
        config = write_toml(tmp_path / "mayday.toml", services, more)
        arguments = ("up", "--config", config, "--state", tmp_path / "state")
        up = closing(Up(tmp_path / "up.log", *arguments, embedded=True, **environment))
        if not cold:
            up.await_patrol()
        return up

    return start


@pytest.fixture
def open_site(tmp_path):
    """The tool server's view of a `[[service]]` table, to call its tools as plain functions."""

    def start(service):
        config = write_toml(tmp_path / "mayday.toml", [service])
        return Site(load(config).service[0], State(tmp_path / "state").prepare(), config)

    return start
