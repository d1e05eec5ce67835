import pytest

from mayday.rules.diagnosis.diagnosis import Diagnosis, Finding
from mayday.rules.diagnosis.sameness import is_another_failure


def found(layer="unknown", kind="", subject="", error=None, **more):
    findings = (Finding(layer=layer, kind=kind, subject=subject, certainty=0.8, summary=""),) if kind else ()
    return Diagnosis(layer=layer, summary="", error=error, findings=findings, **more)


PROVIDER = found("dependency", "refuses", "mail:25", "connection refused")


@pytest.mark.parametrize(
    ("before", "now", "another"),
    [
        (PROVIDER, found("dependency", "times_out", "mail:25", "timed out"), False),
        (PROVIDER, found("dependency", "refuses", "db:5432", "connection refused"), True),
        (PROVIDER, found("config", "wrong_address", "app.conf:3", "connection refused"), True),
        (PROVIDER, found(error="connection refused"), False),
        (PROVIDER, found(error="the queue is jammed"), True),
        (PROVIDER, found(error="the queue is jammed", intermittent=True), False),
        (found("process", "stopped"), found("process", "starting", "4711"), False),
        (found(), found(), False),
    ],
)
def test_a_failure_is_another_only_if_its_cause_is(before, now, another):
    assert is_another_failure([before], now, shares_a_symptom=True) == another


def test_with_no_evidence_the_symptoms_decide():
    assert is_another_failure([found()], found(), shares_a_symptom=False)
    assert not is_another_failure([], found(), shares_a_symptom=False)
