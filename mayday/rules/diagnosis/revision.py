"""Later evidence revises a diagnosis. A proven fix is the cause, and a refuted guess never is."""

from mayday.rules.diagnosis.diagnosis import BLAMES_AN_EDIT, Diagnosis, Layer
from mayday.rules.fixes.fix import Fix
from mayday.rules.investigation.hypothesis import Hypothesis

CONVINCING = 0.6  # a model that is this sure of a cause, and has no fix for it, gives the diagnosis
EDIT_KINDS = (*BLAMES_AN_EDIT, "one_edit", "edits")


def _places(fix: Fix) -> list[str]:
    return list(dict.fromkeys(part.place for part in fix.changes))


def cause_of(hypothesis: Hypothesis, fix: Fix) -> str:
    """The cause that goes with this part of the hypothesis's fix, which a search may have cut down."""
    if fix == hypothesis.fix or not fix.parts:
        return hypothesis.cause
    if hypothesis.grounds != "change" and not hypothesis.loses_its_cause_in(fix):
        return f"{hypothesis.cause} Of the fix that was proposed for it, this part is tried: {fix.summary}."
    places = _places(fix)
    more = f" and {len(places) - 3} other places" if places[3:] else ""
    return f"Somebody changed {', '.join(places[:3])}{more} after the service was healthy."


def _remedies_what_leads(fix: Fix, diagnosis: Diagnosis) -> bool:
    planned = diagnosis.leading.fix if diagnosis.leading else None
    return planned is not None and any(each in fix.remedies for each in planned.remedies)


def after_proof(diagnosis: Diagnosis, fix: Fix, layer: Layer | None, cause: str, kept: bool) -> Diagnosis:
    """`layer` is None for a reload or an action, which says nothing about where the cause lay."""
    if layer in ("config", "code"):
        starts = tuple(f"{place} " for place in _places(fix))
        edits = [change for change in diagnosis.changed if change.startswith(starts)]
        if edits and len(edits) == len(starts) <= 2:
            cause = f"An edit broke the service: {', and '.join(edits)}."
    elif fix.remedies and not _remedies_what_leads(fix, diagnosis):
        layer = layer or diagnosis.layer
    elif layer == diagnosis.layer or (layer is None and diagnosis.layer not in ("config", "code", "unknown")):
        layer, cause = diagnosis.layer, diagnosis.summary
    elif layer is None:
        cure = f"the action {' and '.join(fix.actions)}" if fix.actions else "a reload"
        layer, cause = "process", f"The cause lay in the running service and not in its files: {cure} healed it."
    if diagnosis.intermittent and "intermittent" not in cause:
        cause = f"The failure was intermittent. {cause}"
    # The step must stay true after a person has approved or rejected the fix.
    steps = () if kept else (f"A trial has shown that this fix heals the service: {fix.summary}.",)
    return diagnosis.model_copy(update={"layer": layer, "summary": cause, "next": steps, "basis": "proof"})


def after_giving_up(diagnosis: Diagnosis, staked: list[Hypothesis], edits_refuted: bool) -> Diagnosis:
    """`edits_refuted` says that every edit since the service was healthy was undone in a trial, in vain."""
    findings = [each for each in staked if each.fix is None and each.evidence and each.confidence >= CONVINCING]
    if best := max(findings, key=lambda each: each.confidence, default=None):
        steps = tuple(dict.fromkeys((*best.next, *diagnosis.next)))
        layer = best.layer or diagnosis.layer
        return diagnosis.model_copy(update={"layer": layer, "summary": best.cause, "next": steps, "basis": "model"})
    leading = diagnosis.leading
    if not edits_refuted or leading is None or leading.kind not in EDIT_KINDS:
        return diagnosis
    others = diagnosis.model_copy(update={"findings": tuple(f for f in diagnosis.findings if f.kind not in EDIT_KINDS)})
    steps = tuple(step for step in diagnosis.next if step not in leading.next)
    if rival := others.leading:
        return others.model_copy(update={"layer": rival.layer, "summary": rival.summary, "next": (*rival.next, *steps)})
    summary = "The cause is unknown. Undoing the edits that were made since the service was healthy did not heal it."
    steps = ("Follow the error. Its cause lies outside the files and settings that Mayday watches.", *steps)
    return others.model_copy(update={"layer": "unknown", "summary": summary, "next": steps})
