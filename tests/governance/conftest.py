import pytest

from mayday.rules.fixes.fix import Draft
from mayday.tools.monitor import watching
from mayday.tools.planning import drafts, preview


class Bench:
    """The tool server's view of the shop, after one healthy patrol."""

    def __init__(self, site):
        self.site = site
        assert watching.patrol(site).recorded

    def draft(self, *parts):
        return drafts.draft_fix(self.site, [Draft(**part) for part in parts])

    def preview(self, *parts):
        drafted = self.draft(*parts)
        assert drafted.fix, drafted.problem
        return preview.preview(self.site, drafted.fix)


@pytest.fixture
def bench(shop, open_site):
    return lambda **keys: Bench(open_site(shop.settings(**keys)))
