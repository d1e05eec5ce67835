"""Stored approvals, journals and histories hold these names and digests. The values are those of format 1."""

import pytest

from mayday.rules.fixes import digests
from mayday.rules.fixes.fix import Edit, Fix, Restore, RestoreLines, RunAction, SetMode, SetRow, part_id
from mayday.tools.snapshots.entry import Entry
from worker import registry

PARTS = {
    "b395e3338a268030": Edit(path="conf/é.conf", base="b1", start=1, end=2, text='a = "1"\n'),
    "98899c15dd9b1cef": Edit(path="n", base=None, start=0, end=0, text="x"),
    "bf3942db9fa1394c": RestoreLines(path="a", base="b", start=1, end=2, source="s", source_start=3, source_end=4),
    "996b8bb7f27235fe": Restore(path="a", base=None, source="s"),
    "9c405563bb8d1867": SetMode(path="a", base="b", base_mode=0o600, mode=0o644, owner=(33, 33)),
    "082822737dae6285": SetRow(path="row:k", base="b", value="v"),
    "020ecec5593e13c0": RunAction(name="restart"),
}
ENTRIES = {"conf/é's.conf": Entry("d1", 0o644, (0, 33)), "row:k": Entry("d2", kind="row", extra="other columns")}
COMMAND = ("./ctl", "it's")
ACTIVITIES = """
    apply argue ask_model assess begin_life call_in_models check check_once control deliver_notice dismiss dispatch
    hear_answer hear_decision hold_auction investigate is_paused judge_dispute keep learn look make_move open_phase
    post_notice propose_turn record refit release_turn request_approval retry_reverts revert review shadow_control
    shadow_parts shadow_trial show_diff sit soak undo_commit watch watch_recovery write_retrospective
"""
WORKFLOWS = "advocate deliberation incident investigation notice parliament service trial undo"


@pytest.mark.parametrize(("expected", "part"), PARTS.items())
def test_a_fix_keeps_its_id_even_if_its_part_gains_a_field(expected, part):
    class Grown(type(part)):
        note: str = "added in a later release"

    assert Fix(parts=(part,)).id == expected
    assert part_id(Grown(**dict(part))) == part_id(part)


def test_the_id_of_a_whole_fix():
    assert (Fix().id, Fix(parts=tuple(PARTS.values())).id) == ("e3b0c44298fc1c14", "803ad4e5c6c84c08")


def test_the_digest_of_what_an_approved_fix_leaves():
    assert digests.result([COMMAND], ENTRIES | {"gone": None}) == "ef4e95e073218862"
    assert (digests.result([("one",)], {}), digests.result([None], {})) == ("3b8a2fd980247618", "dc937b59892604f5")


def test_the_digest_by_which_a_repeated_fix_is_known():
    assert digests.effect([COMMAND], [("a", ("x = 1",), ()), ("b", ("1", "2"), ("3",))]) == "9db16b0923103674"


def test_the_text_behind_the_digest_of_a_services_state():
    expected = """[("conf/é's.conf", ('d1', 420, (0, 33), 'file')), ('row:k', ('d2', 0, (0, 0), 'row'))]"""
    assert digests.state_text(ENTRIES) == expected


def test_every_released_activity_and_workflow_is_still_registered():
    names = [vars(each)["__temporal_activity_definition"].name for each in registry.activities()]
    assert len(names) == len(set(names))
    assert set(ACTIVITIES.split()) <= set(names)
    assert set(WORKFLOWS.split()) <= registry.workflows_by_name().keys()
