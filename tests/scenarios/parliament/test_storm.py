import pytest

from bench.parts.storm import RESTARTS, SLOTS, peak, storms


def test_the_peak_counts_spans_that_overlap():
    assert peak([(0, 2), (1, 5), (2, 3), (2.5, 4), (6, 7)]) == 3


@pytest.mark.slow
def test_a_storm_stays_within_budget_only_when_it_is_governed(tmp_path):
    free, governed = storms([1], tmp_path)
    assert free.restarts > RESTARTS
    assert free.vetoes == 0
    assert 0 < governed.peak_trials <= SLOTS
    assert 0 < governed.restarts <= RESTARTS
    assert governed.vetoes > 0
    assert governed.statuses["resolved"] > 0
    assert set(governed.statuses) <= {"resolved", "recovered", "inconclusive"}
