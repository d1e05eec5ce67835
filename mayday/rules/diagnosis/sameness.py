"""Whether a service that passed its checks in between now fails for another cause."""

from collections.abc import Sequence

from mayday.rules.diagnosis.categories import error_signature
from mayday.rules.diagnosis.diagnosis import Diagnosis

CHANGES = ("config", "code", "deploy")


def is_another_failure(earlier: Sequence[Diagnosis], now: Diagnosis, shares_a_symptom: bool) -> bool:
    """In doubt it is the same failure, so that a service that flaps keeps one incident."""
    return bool(earlier) and not now.intermittent and all(_differ(each, now, shares_a_symptom) for each in earlier)


def _differ(before: Diagnosis, now: Diagnosis, shares_a_symptom: bool) -> bool:
    errors = [error_signature([each.error]) for each in (before, now) if each.error]
    same_error = len(errors) == 2 and errors[0] == errors[1]
    if before.leading and now.leading and now.layer not in CHANGES:
        # A process that keeps crashing is found stopped at one look, and starting at the next.
        other_subject = now.layer != "process" and before.leading.subject != now.leading.subject
        return before.leading.layer != now.leading.layer or other_subject
    if now.layer in CHANGES:
        return not (same_error and before.found == now.found)
    return not same_error if len(errors) == 2 else not shares_a_symptom
