import os
import py_compile
import subprocess
import sys

import pytest

from mayday.tools.changes.operations import revert
from mayday.tools.monitor.patrols import patrol
from tests.support.apps.shop import CONF
from tests.support.tools import applied, changer, drafted, undoing_everything

TIMEOUT = {"path": "conf/app.conf", "old": "timeout = 30", "new": "timeout = 5"}


def state(root):
    paths = (path for folder in ("conf", "app") for path in (root / folder).rglob("*"))
    return {
        str(path): (os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(), *identity(path))
        for path in paths
    }


def identity(path):
    info = path.lstat()
    return info.st_mode, info.st_uid, info.st_gid, info.st_nlink


def test_every_kind_of_part_heals_and_is_taken_back_exactly(shop, site):
    shop.write("app/deep/er/lost.txt", "lost\n").chmod(0o640)
    shop.write("app/one.txt", "one\n")
    shop.write("app/binary", b"\0\1\2")
    (shop.root / "app/link").symlink_to("one.txt")
    if os.geteuid() == 0:
        os.chown(shop.root / "app/deep/er/lost.txt", 1234, 4321)
        os.chown(shop.root / "app/deep", 1234, 4321)
    (shop.root / "app/deep").chmod(0o750)
    patrol(site)
    healthy, rows = state(shop.root), shop.sql("select * from settings order by name")
    subprocess.run(["rm", "-r", "app/deep", "app/link"], cwd=shop.root, check=True)
    (shop.root / "app/link").symlink_to("view.txt")
    (shop.root / "app/one.txt").chmod(0o600)
    shop.write("app/binary", b"\0\3")
    shop.write("app/new.txt", "new\n").chmod(0o604)
    shop.sql("delete from settings where name = 'banner'")
    shop.sql("insert into settings values ('extra', '1')")
    shop.break_config()
    broken, broken_rows = state(shop.root), shop.sql("select * from settings order by name")

    op = applied(site, undoing_everything(site))
    assert (state(shop.root), shop.sql("select * from settings order by name")) == (healthy, rows)
    assert revert(changer(site), op).stuck is None
    assert (state(shop.root), shop.sql("select * from settings order by name")) == (broken, broken_rows)


def test_a_hard_link_sees_the_fix_and_its_revert(shop, site):
    os.link(shop.root / "conf/app.conf", shop.root / "run/twin")
    shop.outage()
    op = applied(site, drafted(site, TIMEOUT))
    assert "timeout = 5" in shop.read("run/twin")
    revert(changer(site), op)
    assert shop.read("run/twin") == CONF


def test_a_removed_file_comes_back_as_the_same_file(shop, site):
    os.link(shop.write("conf/new.conf", "backend = twice\n"), shop.root / "run/twin")
    shop.reload()
    revert(changer(site), applied(site, undoing_everything(site)))
    assert (shop.root / "conf/new.conf").samefile(shop.root / "run/twin")


def test_python_never_runs_a_stale_compiled_copy(shop, site):
    source = shop.write("app/answer.py", "VALUE = 1\n")
    shop.outage()

    def value():
        command = [sys.executable, "-c", "import answer; print(answer.VALUE)"]
        printed = subprocess.run(command, cwd=source.parent, capture_output=True, text=True, check=True).stdout
        py_compile.compile(source)
        return int(printed)

    seen = [value()]
    for _ in range(2):
        op = applied(site, drafted(site, {"path": "app/answer.py", "old": "1", "new": "2"}))
        seen.append(value())
        revert(changer(site), op)
        seen.append(value())
    assert seen == [1, 2, 1, 2, 1]


@pytest.mark.parametrize(
    ("theirs", "expected"),
    [
        (CONF.replace("30", "5").replace("workers = 2", "workers = 9"), CONF.replace("workers = 2", "workers = 9")),
        (CONF.replace("30", "5").replace("good", "other"), CONF.replace("good", "other")),
        (CONF.replace("30", "99"), CONF.replace("30", "99")),
        (CONF + "more = 1\n", CONF + "more = 1\n"),
        ("", ""),
    ],
    ids=["another line", "the next line", "the same line", "from an older buffer", "emptied"],
)
def test_an_edit_during_a_trial_survives_the_revert(shop, site, theirs, expected):
    shop.outage()
    op = applied(site, drafted(site, TIMEOUT))
    shop.write("conf/app.conf", theirs)
    done = revert(changer(site), op)
    assert (shop.read("conf/app.conf"), done.edited, done.moved) == (expected, ("conf/app.conf",), True)


def test_a_row_changed_during_a_trial_survives_the_revert(shop, site):
    shop.outage()
    op = applied(site, drafted(site, {"row": "banner", "new": "Ours"}))
    shop.sql("update settings set value = 'Theirs' where name = 'banner'")
    assert revert(changer(site), op).edited == ("row:banner",)
    assert ("banner", "Theirs") in shop.sql("select * from settings")


def test_a_file_deleted_during_a_trial_stays_deleted(shop, site):
    shop.outage()
    op = applied(site, drafted(site, {"path": "app/view.txt", "old": "header", "new": "top"}))
    (shop.root / "app/view.txt").unlink()
    revert(changer(site), op)
    assert not (shop.root / "app/view.txt").exists()
