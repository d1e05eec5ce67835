import os

import pytest

from mayday.tools.changes.applying import apply
from mayday.tools.changes.operations import revert
from mayday.tools.planning.preview import preview
from tests.scenarios.host.notes import USER, approved, commit, is_turned_down, leading, learned
from tests.support.tools import changer, order

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a service as another user")


def rights(folder):
    return {str(path): (path.lstat().st_uid, path.lstat().st_mode) for path in (folder, *folder.rglob("*"))}


def test_a_tree_that_root_took_goes_back_to_its_owner_and_a_revert_is_exact(start, watch):
    site = watch(notes := start(user=USER), {"host": "auto"})
    newer = notes.write("data/2026/later.txt", "written after the last look")
    notes.write("data/old.tmp", "")
    notes.chown("data", 0)
    (notes.root / "data/notes.txt").chmod(0o664)
    broken = rights(notes.root)
    finding = leading(site)
    assert (finding.kind, finding.subject) == ("lost_access", "data")
    assert "owned by root:root" in finding.summary
    assert "data/notes.txt: root:root 664 -> nobody:" in preview(site, finding.fix).diff

    assert apply(changer(site), trial := order(finding.fix)).outcome == "applied"
    assert site.health().healthy
    assert not revert(changer(site), trial.op).stuck
    assert rights(notes.root) == broken

    (notes.root / "data/old.tmp").unlink()  # as the service may, during a trial
    assert commit(site, finding.fix)
    assert newer.stat().st_uid == USER
    assert (notes.root / "data/notes.txt").stat().st_mode & 0o777 == 0o644


def test_a_closed_folder_above_the_service_gets_its_mode_back(base, start, watch):
    site = watch(notes := start(user=USER))
    notes.root.chmod(0o700)
    finding = leading(site)
    assert "cannot enter" in finding.summary
    assert commit(site, finding.fix)
    assert notes.root.stat().st_mode & 0o777 == 0o755


def test_no_link_leads_the_remedy_to_a_file_that_is_not_the_services(base, start, watch):
    site = watch(notes := start(user=USER))
    (outside := base / "outside").mkdir()
    for name in ("soft", "hard", "swapped"):
        (outside / name).write_text("root's own")
    notes.chown("data", 0)
    (notes.root / "data/soft").symlink_to(outside / "soft")
    (notes.root / "data/folder").symlink_to(outside)
    (notes.root / "data/hard").hardlink_to(outside / "hard")
    before = rights(outside)

    given = approved(site, leading(site).fix)
    (notes.root / "data/notes.txt").unlink()
    (notes.root / "data/notes.txt").symlink_to(outside / "swapped")
    assert is_turned_down(site, given)
    assert (notes.root / "data").stat().st_uid == 0

    assert commit(site, leading(site).fix)
    assert rights(outside) == before


def test_a_right_that_was_lost_while_the_checks_passed_is_remembered_and_given_back_only_if_blamed(start, watch):
    notes = start(user=USER)
    notes.write("spare/file", "")
    notes.chown("spare", USER)
    site = watch(notes)
    notes.chown("spare", 0)
    learned(site)
    notes.configure(theme="neon")
    notes.restart()
    assert leading(site).layer == "config"
    notes.write("logs/job.log", "ERROR Permission denied: 'spare/file'\n")
    assert (leading(site).kind, leading(site).subject) == ("lost_access", "spare")


def test_with_no_healthy_owner_to_go_back_to_the_cause_is_only_named(start, open_site):
    notes = start(user=USER)
    notes.chown("data", 0)
    (notes.root / "data").chmod(0o700)
    finding = leading(open_site(notes.settings()))
    assert (finding.kind, finding.subject, finding.fix) == ("no_access", "data", None)


def test_a_file_that_a_job_of_roots_left_goes_to_the_service_though_a_healthy_patrol_saw_it(start, watch):
    site = watch(notes := start(user=USER, edits="data/today/../*.csv"))
    later = notes.write("data/report.csv", "made by root")
    learned(site)
    (notes.root / "data/today").mkdir()  # only now does the service meet the file
    assert commit(site, leading(site).fix)
    assert later.stat().st_uid == USER


def test_a_renewed_key_that_only_root_can_read_gets_the_owner_of_the_one_before(start, watch):
    notes = start(user=USER, edits="live/*")
    old, link = notes.write("archive/key1", "old"), notes.root / "live/key"
    os.chown(old, USER, USER)
    old.chmod(0o600)
    link.parent.mkdir()
    link.symlink_to(old)
    site = watch(notes)

    def point_at(name):
        link.unlink()
        link.symlink_to(new := notes.write(name, "new"))
        new.chmod(0o600)
        return new

    point_at("elsewhere/key")
    assert leading(site).fix is None
    new = point_at("archive/key2")
    finding = leading(site)
    assert "the file that it replaced belongs to nobody" in finding.summary
    assert commit(site, finding.fix)
    assert rights(new) == {str(new): (USER, old.stat().st_mode)}


def test_what_others_kept_private_in_a_folder_that_root_took_is_not_handed_over(start, watch):
    site = watch(notes := start(user=USER), {"host": "auto"})
    os.chown(key := notes.write("data/backup.key", "root's"), 0, 0)
    key.chmod(0o600)
    learned(site)
    notes.chown("data", 0)
    os.chown(other := notes.write("data/other.txt", "a third user's"), 1234, 1234)
    assert commit(site, leading(site).fix)
    assert (key.stat().st_uid, other.stat().st_uid) == (0, 1234)
