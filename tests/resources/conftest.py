import contextlib

import pytest

from mayday.tools.resources import kinds
from tests.resources.dials import Dials
from tests.support.servers.engine import Engine


@pytest.fixture(scope="module")
def engine():
    with contextlib.closing(Engine()) as started:
        yield started


@pytest.fixture(autouse=True)
def with_dials(monkeypatch):
    monkeypatch.setattr(kinds, "PREFIXED", [*kinds.PREFIXED, Dials])
