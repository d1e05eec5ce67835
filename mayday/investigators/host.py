"""Is the host at fault? Stakes the remedies that the probes have planned, and stacks them where one is not enough."""

from collections.abc import Iterator

from mayday.investigators.desk import Desk
from mayday.rules.diagnosis.actions import POINTED, destroys, fit
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.diagnosis.diagnosis import Finding
from mayday.rules.diagnosis.suspicion import Suspicion, is_inert
from mayday.rules.fixes.fix import Fix, Part, RunAction
from mayday.rules.investigation.hypothesis import Brief, Hypothesis
from mayday.tools.api import table

TOOLS = frozenset({"host_inspect", "service_info", "snapshot_diff"})
LEAST = 0.5  # a less certain finding is shown, and nothing is tried for it
MOST_STACKED_EDITS = 3


def bid(brief: Brief) -> tuple[float, str]:
    findings = brief.diagnosis.findings if brief.diagnosis else ()
    if any(finding.fix is not None and finding.certainty >= LEAST for finding in findings):
        return 0.95, "a probe has found a cause that it can remedy"
    if any(attempt.fix.remedies for attempt in brief.attempts):
        return 0.7, "a remedy may have uncovered a second cause"
    return 0, "no probe has a remedy to offer"


async def investigate(brief: Brief, desk: Desk) -> list[Hypothesis]:
    probed = await desk.call(table.host_inspect)
    curable = [each for each in (probed.findings if probed else ()) if each.fix is not None and each.certainty >= LEAST]
    start = await _start(brief, desk) if curable else ()
    found = [_hypothesis(each, each.summary, each.fix.parts, start) for each in curable if each.fix is not None]
    found[:0] = _declared(brief, curable)
    if any(attempt.fix.remedies for attempt in brief.attempts):
        found += _together(curable, start)
        found += await _with_edits(brief, desk, curable, start)
    fresh = (each for each in found if each.fix is not None and each.fix.id not in brief.refuted)
    return [each.model_copy(update={"evidence": tuple(desk.calls)}) for each in fresh]


def _hypothesis(finding: Finding, cause: str, parts: tuple[Part, ...], start: tuple[Part, ...]) -> Hypothesis:
    return Hypothesis(
        investigator="host",
        cause=cause,
        confidence=finding.certainty,
        fix=Fix(parts=parts + start),
        grounds="finding",
        layer=finding.layer,
        next=finding.next,
    )


def _declared(brief: Brief, curable: list[Finding]) -> Iterator[Hypothesis]:
    """An action that the operator wrote for this very cause goes before a remedy of Mayday's."""
    leading = brief.diagnosis.leading if brief.diagnosis else None
    still_found = leading is not None and any(each.kind == leading.kind for each in curable)
    if brief.diagnosis and leading and still_found and leading.cure_words and not leading.reload_may_help:
        for name in brief.diagnosis.actions[:1]:
            yield _hypothesis(leading, leading.summary, (RunAction(name=name),), ())


async def _start(brief: Brief, desk: Desk) -> tuple[Part, ...]:
    """The action that starts a process which is gone, for a service that has no reload to do that."""
    info = await desk.call(table.service_info) if brief.health.is_unanswered else None
    if info is None or info.reloads:
        return ()
    fits = {
        action.name: fit(action, [other for other in info.actions if other != action], brief.health, Clues(()))
        for action in info.actions
        if not destroys(action)
    }
    best = max(fits, key=lambda name: fits[name], default=None)
    return (RunAction(name=best),) if best and fits[best] >= POINTED else ()


def _remedies(findings: list[Finding]) -> tuple[Part, ...]:
    return tuple(dict.fromkeys(part for each in findings if each.fix for part in each.fix.remedies))


def _together(curable: list[Finding], start: tuple[Part, ...]) -> Iterator[Hypothesis]:
    """A reversible remedy that did not heal alone has been undone, so two causes need both remedies at once."""
    if len(curable) > 1 and len(parts := _remedies(curable)) > 1:
        yield _hypothesis(curable[0], " ".join(each.summary for each in curable), parts, start)


async def _with_edits(brief: Brief, desk: Desk, curable: list[Finding], start: tuple[Part, ...]) -> list[Hypothesis]:
    """The remedies together with undoing what the errors blamed once a remedy was in place."""
    remedies = _remedies(curable)
    changes = await desk.call(table.snapshot_diff) if remedies and brief.changed else None
    errors = [error for attempt in brief.attempts if attempt.fix.remedies for error in attempt.errors]
    suspicion = Suspicion(brief.health, errors)
    differences = [each for each in (changes.differences if changes else ()) if not is_inert(each)]
    modes = tuple(each.undo for each in differences if each.what == "mode")
    blamed = [(each.undo,) for each in differences if suspicion.lead(each, suspicion.of(each)).named]
    stacks = list(dict.fromkeys(filter(None, [modes, *blamed])))[:MOST_STACKED_EDITS]
    return [
        _hypothesis(
            curable[0],
            f"{curable[0].summary} Behind that, another fault shows, which needs: {Fix(parts=parts).summary}.",
            remedies + parts,
            start,
        )
        for parts in stacks
    ]
