import pytest

from mayday.rules.fixes.fix import Draft
from mayday.tools.planning.drafts import draft_fix
from tests.support.apps.shop import SECRET
from tests.support.tools import applied, drafted


@pytest.mark.parametrize("piece", [slice(1, 7), slice(0, 8), slice(9, 15), slice(10, None)])
def test_a_piece_of_a_handle_is_not_text_of_the_file(site, piece):
    draft = Draft(path="conf/app.conf", old=site.vault.handle(SECRET)[piece], new="5")
    assert draft_fix(site, [draft]).problem == "the old text is not in conf/app.conf"


def test_old_text_that_a_handle_happens_to_hold_is_found_in_its_own_place(shop, site):
    digits = site.vault.handle(SECRET)[9:15]
    shop.edit("conf/app.conf", "timeout = 30", f"timeout = {digits}")
    shop.break_config()
    expected = shop.read("conf/app.conf").replace(digits, "5")
    applied(site, drafted(site, {"path": "conf/app.conf", "old": digits, "new": "5"}))
    assert shop.read("conf/app.conf") == expected


def test_a_whole_handle_can_be_replaced(site):
    fix = drafted(site, {"path": "conf/app.conf", "old": site.vault.handle(SECRET), "new": "none"})
    assert [part.text for part in fix.parts] == ["password = none\n"]
