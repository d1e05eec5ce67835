import pytest

from mayday.rules.fixes.fix import Draft
from mayday.tools.monitor import patrols
from mayday.tools.monitor.patrols import patrol
from mayday.tools.planning import drafts, preview
from tests.support.apps.shop import UNJAM


@pytest.fixture
def site(shop, open_site):
    """The shop, with one healthy generation on record."""
    opened = open_site(shop.settings(policy={"code": "auto"}, quiet=0, settle=0, action=[UNJAM]))
    assert patrol(opened).recorded
    return opened


class Planner:
    """The tool server's view of the shop, after one healthy patrol."""

    def __init__(self, site):
        self.site = site
        assert patrols.patrol(site).recorded

    def draft(self, *parts):
        return drafts.draft_fix(self.site, [Draft(**part) for part in parts])

    def preview(self, *parts):
        drafted = self.draft(*parts)
        assert drafted.fix, drafted.problem
        return preview.preview(self.site, drafted.fix)


@pytest.fixture
def planner(shop, open_site):
    return lambda **keys: Planner(open_site(shop.settings(**keys)))
