import subprocess

import pytest

from tests.scenarios.crashes.chaos import PRIVATELY, TROUBLES, VICTIMS, kill_at_random


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_random_kills_strand_no_trial_lose_no_incident_and_repeat_no_action(tmp_path):
    if subprocess.run([*PRIVATELY, "mount", "-t", "tmpfs", "none", tmp_path], capture_output=True).returncode:
        pytest.skip("this user may not mount a file system")
    result = kill_at_random(tmp_path, seed=1, kills=15)
    assert not result["faults"], result["faults"][0]
    assert result["victims"] == dict.fromkeys(VICTIMS, 3) and result["troubles"].keys() == set(TROUBLES)
    assert result["runs"] >= 3  # each kind of run had its turn
