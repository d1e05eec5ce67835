"""The sampler and the verdict, against simulated checks that fail by chance."""

import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mayday.rules.fixes.sampling import Tally
from mayday.rules.fixes.verdict import rule
from mayday.rules.health import CheckResult, Health
from mayday.tools.monitor.sampler import Sampler

LOOKS_IN_SETTLE = 60  # a trial looks every 50 ms for 3 s, and ends at the first look that passes


class Dice:
    """Stands for a service's checks."""

    def __init__(self, seed, rate):
        self.random, self.rate, self.runs = random.Random(seed), rate, 0

    def run(self, only=None):
        self.runs += 1
        return (CheckResult(name="home", symptom="status" if self.random.random() < self.rate else "ok"),)


def trial(dice, rate_with_fix):
    sampler, rate = Sampler(), dice.rate

    def look(epoch):
        return Health(checks=sampler.confirmed(dice, dice.run(), epoch), at=0)

    while (failing := look(0)).healthy:
        pass
    tally = sampler.measure(dice, failing)
    if tally.is_intermittent and tally.is_too_rare:
        return "not tried"
    dice.rate = rate_with_fix
    looks = (look(2) for _ in range(LOOKS_IN_SETTLE))
    with_fix = next((health for health in looks if health.healthy), failing)
    dice.rate = rate
    return rule(None, with_fix, look(4)).verdict


def rate_of(seed):
    return random.Random(-seed).choice([0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9])


def test_no_useless_fix_is_kept_in_200_intermittent_failures():
    def is_kept(seed):
        """A proven fix must also pass as it is committed."""
        dice = Dice(seed, rate_of(seed))
        return trial(dice, dice.rate) == "proven" and trial(dice, dice.rate) in ("proven", "unproven")

    assert not any(map(is_kept, range(200)))


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5, 0.7, 0.9])
def test_a_useless_fix_is_proven_less_than_once_in_100(rate):
    verdicts = Counter(trial(Dice(seed, rate), rate) for seed in range(400))
    assert verdicts["proven"] < 4, verdicts


def test_a_real_fix_of_an_intermittent_failure_is_proven():
    verdicts = Counter(trial(Dice(seed, rate_of(seed)), 0) for seed in range(200))
    assert verdicts["proven"] >= 190, verdicts


def test_a_solid_failure_takes_few_samples():
    dice = Dice(0, 1)
    assert (trial(dice, 0), dice.runs) == ("proven", 1 + 4 + (1 + 9) + 1)


@given(st.integers(1, 200), st.integers(0, 200))
def test_a_rarer_failure_never_needs_fewer_passes(failures, passes):
    tally = Tally(failures, failures + passes)
    assert tally.passes_needed() <= tally.plus(passes=1).passes_needed()
    assert tally.passes_needed() <= tally.passes_needed(attempt=2)


def test_a_check_that_is_silent_for_want_of_requests_proves_nothing():
    silent = Health(checks=(CheckResult(name="log", symptom="ok", untested=True),), at=0)
    passing, failing = (Health(checks=(CheckResult(name="log", symptom=s),), at=0) for s in ("ok", "log"))
    assert (rule(None, silent, failing).verdict, rule(None, passing, silent).verdict) == ("unproven", "passed")
