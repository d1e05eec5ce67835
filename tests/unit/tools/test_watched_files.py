import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.fixes.fix import Draft, Fix
from mayday.rules.text.encoding import Text
from mayday.tools.api.messages import Order
from mayday.tools.changes import applying, operations
from mayday.tools.monitor import patrols
from mayday.tools.planning import drafts
from mayday.tools.reading import differences
from tests.support.tools import changer

GOOD = "# Le café.\nbackend = good  # à garder\ntimeout = 30\nlast = é"
SAVED = {
    "plain": lambda text: text.encode(),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "windows-1252": lambda text: text.encode("cp1252"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def applied(site, fix):
    return applying.apply(changer(site), Order(op="one", incident="it", fix=fix, issued=time.time(), approved=True))


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
@pytest.mark.parametrize("way", ["restored", "edited"])
def test_a_fix_and_its_revert_change_no_other_byte(shop, open_site, saved, way):
    name = "conf/réglages du site.conf"
    file = shop.write(name, saved(GOOD))
    site = open_site(shop.settings(reload=None, quiet=0))
    assert patrols.patrol(site).recorded
    meant = GOOD.replace("30", "45")
    shop.write(name, broken := saved(meant.replace("good", "bad")))
    shop.outage()
    if way == "restored":
        fix = Fix(parts=(differences.snapshot_diff(site).differences[0].undo,))
    else:
        fix = drafts.draft_fix(site, [Draft(path=name, old="bad", new="good")]).fix
    assert "+backend = good  # à garder" in applied(site, fix).diff
    assert file.read_bytes() == saved(meant)
    operations.revert(changer(site), "one")
    assert file.read_bytes() == broken


def test_a_binary_file_is_restored_whole_and_a_huge_one_is_never_changed(shop, open_site):
    binary, huge = shop.write("conf/geo.bin", b"\0\1\2"), shop.write("conf/huge.conf", "a = 1\n")
    os.truncate(huge, 1 << 30)
    site = open_site(shop.settings(reload=None, quiet=0))
    assert patrols.patrol(site).recorded
    binary.write_bytes(b"\0\1")
    os.truncate(huge, 2 << 30)
    shop.outage()
    for name in ("conf/geo.bin", "conf/huge.conf"):
        assert (
            "not a text file of at most 4 MiB" in drafts.draft_fix(site, [Draft(path=name, old="a", new="b")]).problem
        )
    (only,) = differences.snapshot_diff(site).differences
    assert applied(site, Fix(parts=(only.undo,))).outcome == "applied"
    assert binary.read_bytes() == b"\0\1\2"


@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]), st.binary(max_size=40))
def test_whatever_is_read_as_text_is_written_back_the_same(mark, data):
    text = Text.of(mark + data)
    assert text is None or text.saved(text.lines) == mark + data
