import base64
import shutil
import subprocess

import pytest

from mayday.tools.planning import render
from mayday.tools.planning.plan import plan
from tests.support.apps.deploys import git
from tests.support.apps.shop import SECRET, UNJAM
from tests.support.tools import drafted

EDIT = {"path": "conf/app.conf", "old": "Corner Shop", "new": "Big Shop"}


def patch_of(site, *drafts):
    fix = drafted(site, *drafts)
    return base64.b64decode(render.patch(site, fix, plan(site, fix, site.tracker.look()[0])))


@pytest.mark.parametrize("is_work_tree", [True, False])
def test_a_patch_applies_in_a_subfolder_of_a_repository(shop, open_site, tmp_path_factory, is_work_tree):
    theirs = tmp_path_factory.mktemp("developer")
    shutil.copytree(shop.root, theirs / "shop")
    git(theirs, "init", "-q")
    if is_work_tree:
        git(shop.root.parent, "init", "-q")
    patch = patch_of(open_site(shop.settings()), EDIT, {"path": "conf/new one.conf", "new": "a = 1\n"})
    subprocess.run(["git", "apply"], input=patch, cwd=theirs / "shop", check=True)
    assert "Big Shop" in (theirs / "shop/conf/app.conf").read_text()
    assert (theirs / "shop/conf/new one.conf").read_text() == "a = 1\n"


def test_a_patch_says_what_it_leaves_out(shop, open_site):
    shop.write("conf/db.conf", f"pasword = {SECRET}\n")
    shop.write("conf/other.conf", "a = 1\n").chmod(0o600)
    drafts = [{"path": "conf/db.conf", "old": "pasword", "new": "password"}, {"path": "conf/other.conf", "mode": 0o640}]
    drafts += [EDIT, {"row": "page_size", "new": "5"}, {"action": "unjam"}]
    patch = patch_of(open_site(shop.settings(action=[UNJAM])), *drafts).decode()
    notes = "\n".join(line for line in patch.splitlines() if line.startswith("# It leaves out"))
    assert all(each in notes for each in ("conf/db.conf", "mode 640 of conf/other.conf", "page_size", "action unjam"))
    assert SECRET not in patch
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=shop.root, check=True)
    assert "Big Shop" in shop.read("conf/app.conf")
