import pytest

from mayday.store import services
from mayday.store.connection import Store
from tests.support.servers.postgres import postgres  # noqa: F401


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """The address of an empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store.db'}"
    return request.getfixturevalue("postgres").database()


@pytest.fixture
def open_store(url):
    """Each store has connections and a write lock of its own, as another process's would."""
    opened = []

    def start():
        opened.append(store := Store(url))
        return store

    yield start
    for store in opened:
        store.engine.dispose()


@pytest.fixture
def store(open_store):
    services.register(store := open_store(), "here", {"shop": {}})
    return store
