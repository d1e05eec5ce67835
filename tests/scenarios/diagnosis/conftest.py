import pytest

from tests.support.apps.webapp import WebApp
from tests.support.servers.postgres import Postgres
from tests.support.waiting import until


@pytest.fixture
def webapp(tmp_path, closing):
    return lambda **env: closing(WebApp(tmp_path / "app", **env))


@pytest.fixture
def own_postgres(closing):
    """One that the test may stop."""
    return closing(Postgres())


@pytest.fixture
def watch(run_mayday):
    """Returns after the first healthy patrol, since each further one takes the default 5 s."""

    def start(service, more=""):
        mayday = run_mayday(service, more=more, cold=True)
        until(lambda: mayday.services().get("app", {}).get("last_healthy_snapshot"), "a healthy patrol")
        return mayday

    return start
