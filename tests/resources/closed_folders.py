"""What Mayday may not read is unknown, and not absent. test_contract.py runs this without root's right to read."""

import pytest

from mayday.tools.changes.operations import enforce_leases, revert
from mayday.tools.monitor.patrols import patrol
from mayday.tools.reading.differences import snapshot_diff
from tests.support.tools import applied, changer, undoing_everything
from tests.support.waiting import until


@pytest.mark.parametrize("way", ["link inside", "link outside", "outside glob", "outside file"])
def test_a_key_in_a_closed_folder_is_neither_lost_nor_new(shop, open_site, tmp_path, way):
    holder = (shop.root if way == "link inside" else tmp_path) / "shared"
    (holder / "keys").mkdir(parents=True)
    (holder / "keys/site.key").write_text("real key\n")
    if way.startswith("link"):
        (shop.root / "keys").symlink_to(holder / "keys")
        settings = shop.settings(config=["conf/*", "keys/*"], quiet=0)
    else:
        settings = shop.settings(outside=[f"{holder}/keys/{'*' if 'glob' in way else 'site'}.key"], quiet=0)
    site = open_site(settings)
    assert patrol(site).recorded
    holder.chmod(0)
    for each in (site, site := open_site(settings)):  # the second has never seen the folder open
        assert "cannot read" in patrol(each).problem
        assert not snapshot_diff(each).differences
    holder.chmod(0o700)
    shop.break_config()
    assert [found.path for found in snapshot_diff(site).differences] == ["conf/app.conf"]
    assert site.tracker.problem is None


def test_a_closed_log_folder_fails_the_check_and_its_old_lines_stay_old(shop, open_site):
    site = open_site(shop.settings(check=[{"name": "dump", "log": "failed", "max_age": "1h"}]))
    shop.log("the dump failed last year")
    assert site.health().healthy
    (shop.root / "logs").chmod(0)
    assert [site.health().checks[0].symptom for _ in range(2)] == ["unread"] * 2
    (shop.root / "logs").chmod(0o700)
    assert site.health().healthy


def test_a_file_that_is_closed_during_a_trial_is_reverted_once_it_opens(shop, open_site):
    patrol(site := open_site(shop.settings(quiet=0)))
    shop.break_config()
    broken, mode = shop.files(), (file := shop.root / "conf/app.conf").stat().st_mode
    op = applied(site, undoing_everything(site))
    file.chmod(0)
    assert "Permission denied" in revert(changer(site), op).stuck
    file.chmod(mode)
    until(lambda: enforce_leases(changer(site)).stuck is None, "the retry")
    assert shop.files() == broken
