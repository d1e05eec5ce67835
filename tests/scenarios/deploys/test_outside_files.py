import os

import pytest

from mayday.rules.fixes.fix import Draft
from mayday.tools.changes.shadow import shadowing
from mayday.tools.planning.drafts import draft_fix
from mayday.tools.planning.preview import preview
from tests.support.apps.deploys import healthy, write
from tests.support.tools import applied, drafted, undoing_everything


@pytest.fixture
def outside(tmp_path):
    return write(tmp_path / "etc", {"site.conf": "listen 80\n", "other.conf": "listen 81\n"}) / "site.conf"


def test_a_declared_file_is_config_and_no_copy_takes_it(shop, open_site, outside):
    shadow = {"command": ["true"], "port": 1}
    site = healthy(open_site(shop.settings(outside=["../etc/site.*"], shadow=shadow)))
    outside.write_text("listen eighty\n")
    shop.outage()
    fix = undoing_everything(site)
    assert (preview(site, fix).gate.level, shadowing(site, fix).parts) == ("auto", (False,))
    applied(site, drafted(site, {"path": str(outside), "old": "eighty", "new": "8080"}), approved=True)
    assert outside.read_text() == "listen 8080\n"
    assert "outside" in draft_fix(site, [Draft(path="../etc/other.conf", old="81", new="82")]).problem


def test_a_file_that_only_a_link_reaches_can_only_be_put_back_and_asks(shop, open_site, outside):
    (shop.root / "conf/site").symlink_to(outside)
    site = healthy(open_site(shop.settings()))
    outside.write_text("listen eighty\n")
    assert preview(site, undoing_everything(site)).gate.level == "ask-first"
    assert "can only be put back" in draft_fix(site, [Draft(path="conf/site", old="eighty", new="1")]).problem


def test_a_link_that_another_user_made_leads_nowhere(shop, open_site, outside):
    if os.geteuid():
        pytest.skip("only root can give a link away")
    (shop.root / "hop").symlink_to(outside)
    os.lchown(shop.root / "hop", 65534, 65534)
    (shop.root / "conf/site").symlink_to("../hop")
    assert str(outside) not in open_site(shop.settings(config=["conf/*", "hop"])).tracker.look()[0]


def test_maydays_own_files_cannot_be_declared(shop, open_site, outside, tmp_path):
    site = healthy(open_site(shop.settings(outside=["../*.toml", "../state/**", "../etc/site.conf"])))
    assert [path for path in site.tracker.look()[0] if path.startswith("/")] == [str(outside)]
