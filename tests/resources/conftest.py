import pytest

from mayday.tools.resources import kinds
from tests.resources.dials import Dials


@pytest.fixture(autouse=True)
def with_dials(monkeypatch):
    monkeypatch.setattr(kinds, "PREFIXED", [*kinds.PREFIXED, Dials])
