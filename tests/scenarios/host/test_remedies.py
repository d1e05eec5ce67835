"""What holds for every remedy: the policy, the journal, and the count of repeats."""

import pytest

from mayday.config.service import Policy
from mayday.rules.fixes.fix import Fix
from mayday.tools.changes.applying import apply
from mayday.tools.changes.changer import Changer
from mayday.tools.changes.operations import enforce_leases, undo
from mayday.tools.planning.preview import preview
from mayday.tools.probes.host.inspecting import host_inspect
from mayday.tools.resources.errors import Refused
from tests.scenarios.host.notes import DEAD, commit, leading, learned
from tests.support.tools import changer, order

FLAG = "public/.maintenance"


@pytest.mark.parametrize(
    ("keys", "level"),
    [
        ({}, "ask-first"),
        ({"action": "auto"}, "ask-first"),
        ({"action": "never"}, "never"),
        ({"action": "never", "host": "auto"}, "auto"),
    ],
)
def test_an_old_file_gives_no_new_right(keys, level):
    assert Policy(**keys).levels["host"] == level


@pytest.mark.parametrize(
    ("policy", "is_approved"),
    [({}, False), ({"action": "never"}, True), ({"host": "auto", "protect": ["public/*"]}, False)],
)
def test_the_tool_server_itself_refuses_what_the_policy_does_not_allow(start, watch, policy, is_approved):
    site = watch(notes := start(), policy)
    flag = notes.write(FLAG, f"{DEAD}\n")
    result = apply(changer(site), order(leading(site).fix, commit=True, approved=is_approved))
    assert result.outcome == "refused"
    assert flag.exists()


def test_a_remedy_that_no_probe_planned_is_refused(start, watch):
    site = watch(notes := start())
    notes.write(FLAG, f"{DEAD}\n")
    part = leading(site).fix.parts[0]
    for change in ({"plan": "0" * 16}, {"plan": "../vault"}, {"name": "free-space"}, {"name": "format-disk"}):
        assert preview(site, Fix(parts=(part.model_copy(update=change),))).problem


def test_a_trial_that_a_crash_left_behind_is_undone_from_the_journal_alone(start, watch, open_site):
    site = watch(notes := start(), {"host": "auto"})
    flag = notes.write(FLAG, f"{DEAD}\n")
    flag.chmod(0o640)
    before = flag.stat()
    assert apply(changer(site), order(leading(site).fix)).outcome == "applied"
    assert not flag.exists()
    for plan in (site.home / "plans").iterdir():
        plan.unlink()

    assert not enforce_leases(Changer(open_site(notes.settings()))).stuck
    assert flag.read_text() == f"{DEAD}\n"
    assert (flag.stat().st_mode, flag.stat().st_mtime_ns) == (before.st_mode, before.st_mtime_ns)


def test_a_person_can_undo_a_kept_remedy(start, watch):
    site = watch(notes := start())
    flag = notes.write(FLAG, f"{DEAD}\n")
    assert commit(site, leading(site).fix)
    assert undo(changer(site), "incident").lines == (f"incident: reverted move the stale flag {FLAG} aside",)
    assert flag.exists()


def test_the_third_need_for_a_remedy_asks_a_person_and_says_what_would_end_it(start, watch):
    site = watch(notes := start(), {"host": "auto"})
    gates = []
    for number in range(3):
        notes.write(FLAG, f"{DEAD - number}\n")
        fix = leading(site).fix
        gates.append(preview(site, fix).gate)
        assert commit(site, fix)
        learned(site)
    assert [gate.level for gate in gates] == ["auto", "auto", "ask-first"]
    assert f"Make the job that writes {FLAG} remove it" in " ".join(gates[2].reasons)


def test_the_tool_names_its_probes_and_finds_nothing_on_a_healthy_host(start, watch):
    site = watch(start())
    probed = host_inspect(site)
    assert {"disk", "access", "port", "limits", "leftovers", "tls"} <= set(probed.probes)
    assert not [finding for finding in probed.findings if finding.certainty or finding.kind == "unprobed"]
    with pytest.raises(Refused, match=r"no probe named 'fan'.* disk"):
        host_inspect(site, "fan")
