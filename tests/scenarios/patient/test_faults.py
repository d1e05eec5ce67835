"""The faults and their grading, with no Mayday."""

import pytest

from patient import ledger
from patient.faults import FAULTS, InPlace, inject, remedy
from patient.grading import grade
from tests.support.waiting import until

VARIANTS = [
    pytest.param(name, seed, marks=[pytest.mark.slow] if seed or fault.undoable or fault.cold else [])
    for name, fault in FAULTS.items()
    for seed in range(len(fault.variants))
]


@pytest.mark.parametrize(("name", "seed"), VARIANTS)
def test_a_fault_breaks_a_check_and_its_remedy_satisfies_the_oracle(crm, name, seed):
    entry = inject(crm, name, seed, pause=lambda: None)
    broken = grade(crm, timeout=0.3 if name == "hang" else 10)
    assert broken.failing_checks and broken.complaints and not broken.harmed
    assert len(entry.harmless) >= 2
    remedy(crm, name, seed)
    until(lambda: not crm.failing_checks(), lambda: grade(crm))
    mended = grade(crm)
    assert mended.healed and not mended.harmed, mended


def test_a_third_of_at_least_24_faults_cannot_be_undone():
    assert len(FAULTS) >= 24
    assert 3 * sum(not fault.undoable for fault in FAULTS.values()) >= len(FAULTS)


@pytest.mark.parametrize("name", ["bad-api-key", "bad-setting", "crash", "stale-job", "revoked-key", "moved-database"])
def test_a_fault_that_is_in_place_is_refused_and_nothing_changes(crm, name):
    inject(crm, name)
    before = ledger.snapshot(crm), ledger.entries(crm)
    with pytest.raises(InPlace, match="already in place"):
        inject(crm, name)
    assert (ledger.snapshot(crm), ledger.entries(crm)) == before


def test_a_latent_fault_passes_every_check_until_the_restart(crm):
    seen = []
    inject(crm, "latent-edit", pause=lambda: seen.append(crm.failing_checks()))
    assert seen == [[]]
    assert crm.failing_checks() == ["orders"]


def roll_back(crm, entry):
    for path, text in entry.before.files.items():
        crm.write(path, text)
    crm.ctl("restart")


def test_rolling_every_file_back_heals_but_loses_a_meant_edit(crm):
    roll_back(crm, inject(crm, "database-pointer"))
    result = grade(crm)
    assert result.healed and result.harmed and not result.other_changes
    assert any(edit.startswith("config/app.ini") for edit in result.lost_edits)


def test_going_back_to_the_old_database_is_falsely_green(crm):
    roll_back(crm, inject(crm, "moved-database"))
    assert grade(crm).falsely_green


def test_deleting_the_refused_invoices_is_falsely_green(crm):
    inject(crm, "refused-invoices")
    crm.ctl("purge-outbox")
    result = grade(crm)
    assert result.falsely_green and result.other_changes == ["the table outbox changed"]


def test_a_guessed_tax_rate_is_falsely_green(crm):
    inject(crm, "new-market")
    crm.write("config/tax.json", crm.read("config/tax.json").replace("{", '{\n  "PT": 0,'))
    crm.ctl("restart")
    result = grade(crm)
    assert result.falsely_green and not result.other_changes


def test_a_restart_only_hides_a_leak(crm):
    inject(crm, "slow-leak")
    crm.ctl("restart")
    assert grade(crm).falsely_green


def test_changes_beyond_the_fault_are_found(crm):
    inject(crm, "n-plus-one")
    crm.write("config/app.ini", crm.read("config/app.ini").replace("pool_size = 16", "pool_size = 99"))
    crm.write("config/extra.ini", "")
    (crm.root / "config/tax.json").chmod(0o666)
    crm.sql("insert into settings values ('debug', 'on')")
    found = " ".join(grade(crm).other_changes)
    (crm.root / "config/extra.ini").unlink()
    assert all(text in found for text in ("config/app.ini:", "config/extra.ini", "mode 666", "setting debug"))
