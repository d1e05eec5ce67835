"""A live trial needs a reason. These rules say which hypotheses have one, given the diagnosis."""

from collections.abc import Sequence

from mayday.rules.approval.gate import Gate, Level, policy_says
from mayday.rules.diagnosis.diagnosis import BLAMES_AN_EDIT, Diagnosis
from mayday.rules.fixes.fix import Fix, Restore
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.investigation.hypothesis import Hypothesis

FREE = Gate(level="auto")
WORTH_ASKING = 0.25  # nobody is woken for an action with a smaller stake; it is only suggested


def reload_goes_first(diagnosis: Diagnosis) -> bool:
    """Where one edit is the likely cause, the control of its trial rules the reload out at no extra restart."""
    leading = diagnosis.leading
    return _reload_may_help(diagnosis) and not (leading and leading.kind in (*BLAMES_AN_EDIT, "one_edit"))


def _reload_may_help(diagnosis: Diagnosis) -> bool:
    """An outage outside the service gets one restart at most, and the action that is meant for it takes that one."""
    leading = diagnosis.leading
    has_action = diagnosis.layer == "dependency" and bool(diagnosis.actions) and rules_out_edits(diagnosis, ())
    return (leading is None or leading.reload_may_help) and not has_action and not _has(diagnosis, "too_rare")


def rules_out_edits(diagnosis: Diagnosis, attempts: Sequence[Attempt]) -> bool:
    """A service that stays down after it was started has not merely been stopped."""
    leading = diagnosis.leading
    return (
        leading is not None and leading.rules_out_edits and not (leading.kind == "stopped" and _start_failed(attempts))
    )


def _start_failed(attempts: Sequence[Attempt]) -> bool:
    return any(not attempt.fix.changes and attempt.verdict == "refuted" for attempt in attempts)


def _rollback_failed(attempts: Sequence[Attempt]) -> bool:
    """The deploy was then not the whole cause, so the edits that came with it are suspects again."""
    refuted = (part for attempt in attempts if attempt.verdict == "refuted" for part in attempt.fix.parts)
    return any(isinstance(part, Restore) and part.back_to for part in refuted)


def _has(diagnosis: Diagnosis, kind: str) -> bool:
    return any(finding.kind == kind for finding in diagnosis.findings)


def restraint(
    hypothesis: Hypothesis, irreversible: bool, diagnosis: Diagnosis, attempts: Sequence[Attempt], action_level: Level
) -> Gate | None:
    """None means that the diagnosis places the cause elsewhere, so the fix is not even suggested.

    Any gate but `auto` keeps the fix off the live service, until a copy has proved it or a person has approved it.
    """
    fix, grounds = hypothesis.fix or Fix(), hypothesis.grounds
    elsewhere = rules_out_edits(diagnosis, attempts) and not (grounds == "change" and _rollback_failed(attempts))
    if _has(diagnosis, "too_rare"):
        return Gate(level="never", reasons=("the failure is too rare for a trial to prove a fix",))
    if not fix.parts:
        return FREE if grounds == "finding" or _reload_may_help(diagnosis) else None
    if fix.changes and elsewhere and grounds not in ("finding", "evidence"):
        return None
    if fix.changes and grounds is None:
        # Where the files have been healthy, going back is always the better offer, so nobody is woken for a guess.
        reason = "it is a guess, as no error names this place"
        return Gate(level="never" if diagnosis.baseline else "ask-first", reasons=(reason,))
    if fix.changes and action_level != "auto" and _has(diagnosis, "stopped") and not _start_failed(attempts):
        reason = f"it would start a service that is stopped, and {policy_says('action', action_level)}"
        return Gate(level="never" if action_level == "never" else "ask-first", reasons=(reason,))
    if set(fix.actions) <= set(diagnosis.actions) or grounds in ("finding", "case"):
        return FREE
    if grounds == "evidence" and not irreversible:
        return FREE
    if elsewhere and grounds != "evidence":
        return None
    level: Level = "ask-first" if hypothesis.confidence >= WORTH_ASKING else "never"
    return Gate(level=level, reasons=("the diagnosis does not point at this action",))
