import pytest

from tests.support.apps.webapp import WebApp
from tests.support.waiting import until


@pytest.fixture
def app(tmp_path, closing):
    return closing(WebApp(tmp_path / "app"))


@pytest.fixture
def watch(run_mayday):
    """The interval is an hour, so every patrol after the first is a trigger's."""

    def start(service):
        mayday = run_mayday(service | {"interval": "1h"}, cold=True)
        until(lambda: any(each["last_healthy_snapshot"] for each in mayday.services().values()), "a healthy patrol")
        return mayday

    return start
