import pytest

from mayday.tools.monitor.watching import patrol
from tests.support.shop import UNJAM


@pytest.fixture
def site(shop, open_site):
    """The shop, with one healthy generation on record."""
    opened = open_site(shop.settings(policy={"code": "auto"}, quiet=0, settle=0, action=[UNJAM]))
    assert patrol(opened).recorded
    return opened
