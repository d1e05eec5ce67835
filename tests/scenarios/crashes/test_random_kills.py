import subprocess

import pytest

from mayday.rules.events import Reinvestigating
from tests.scenarios.crashes.chaos import PRIVATELY, TROUBLES, VICTIMS, kill_at_random, repeated_events


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_random_kills_strand_no_trial_lose_no_incident_and_repeat_no_action(tmp_path):
    if subprocess.run([*PRIVATELY, "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    result = kill_at_random(tmp_path, seed=1, kills=15)
    assert not result["faults"], result["faults"][0]
    assert result["victims"] == dict.fromkeys(VICTIMS, 3) and result["troubles"].keys() == set(TROUBLES)
    assert result["runs"] >= 3  # each kind of run had its turn


def test_a_second_call_for_help_counts_as_a_repeat_unless_a_new_investigation_came_between():
    def repeats(*kinds):
        return repeated_events({"events": [{"kind": kind, "data": {}} for kind in kinds]})

    assert repeats("needs_attention", "needs_attention") == [("needs_attention", 1)]
    assert repeats("needs_attention", Reinvestigating.kind, "needs_attention") == []
