import pytest

from tests.scenarios.crashes.chaos import VICTIMS, kill_at_random


@pytest.mark.timeout(900)
@pytest.mark.slow
@pytest.mark.parametrize(("seed", "kills"), [(1, 5), (2, 15)])
def test_random_kills_strand_no_trial_lose_no_incident_and_repeat_no_action(tmp_path, seed, kills):
    result = kill_at_random(tmp_path, seed, kills)
    assert not result["faults"], result["faults"][0]
    assert result["victims"] == dict.fromkeys(VICTIMS, kills // len(VICTIMS))
