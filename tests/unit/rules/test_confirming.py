"""How long a failure must last, how often a trigger may fire, and how long a control must wait."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mayday.rules import triggers
from mayday.rules.confirming import Confirmation, Signs
from mayday.rules.fixes.verdict import control_seconds, has_failed_again
from mayday.rules.health import CheckResult, Health


def confirmed_at(signs, due=0, interval=5):
    """`signs` is a function of the time. Returns when the failure is confirmed, and after how many looks."""
    confirmation, now, looks = Confirmation(interval, 0, due), 0, 1
    while (pause := confirmation.pause(signs(now), now)) is not None:
        now, looks = now + pause, looks + 1
        assert looks < 100
    return round(now, 2), looks


@pytest.mark.parametrize(
    ("signs", "expected"),
    [
        (lambda _: Signs(), (2.5, 3)),
        (lambda _: Signs(process="dead"), (0, 1)),
        (lambda _: Signs(process="frozen"), (0, 1)),
        (lambda _: Signs(process="restarting", changed=True), (2.5, 3)),
        (lambda _: Signs(changed=True), (0.5, 2)),
        (lambda now: Signs(changed=True, still_in=max(0, 1 - now)), (1, 2)),
        (lambda now: Signs(process="dead", changed=True, still_in=max(0, 1 - now)), (1, 2)),
        (lambda _: Signs(changed=True, still_in=3), (2.5, 2)),
    ],
)
def test_a_failure_is_confirmed_as_soon_as_its_signs_allow(signs, expected):
    assert confirmed_at(signs) == expected


@settings(derandomize=True, max_examples=60)
@given(st.floats(0.01, 5))
def test_an_early_patrol_reports_a_restart_about_when_the_regular_one_would(due):
    at, _ = confirmed_at(lambda _: Signs(process="restarting"), due)
    assert due + 2.5 <= at + 0.01 <= due + 3.2


@settings(derandomize=True, max_examples=60)
@given(st.lists(st.floats(0, 30), min_size=1, max_size=200))
def test_a_trigger_never_outspends_its_allowance(gaps):
    allowance, now = triggers.Allowance(), 0
    for fired, gap in enumerate(gaps, 1):
        now = max(now + gap, allowance.next_at)
        allowance = allowance.spent(now)
        assert fired <= triggers.BURST + now / triggers.REFILL_SECONDS + 1e-6
    assert allowance.next_at <= now + triggers.REFILL_SECONDS + 1e-6


def failing(symptom, status=None):
    return Health(checks=(CheckResult(name="home", symptom=symptom, status=status),), at=0)


def test_a_control_ends_early_only_on_the_same_failure_and_after_a_start_would_be_over():
    assert has_failed_again(failing("status", 500), failing("status", 500))
    assert not has_failed_again(failing("status", 500), failing("status", 503))
    assert not has_failed_again(failing("ok"), failing("ok"))
    assert not has_failed_again(failing("log"), failing("log"))
    assert (control_seconds(0.01), control_seconds(2)) == (0.5, 6)
