"""An incident's postmortem, from its record alone."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from mayday.explanation import Explanation, explain
from mayday.plain import fenced, markdown_text, span
from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.fixes.harm import Harm
from mayday.rules.value import Value
from mayday.store.connection import Store
from mayday.store.incident import diagnoses, incidents
from mayday.store.tables import Event, Incident

# The steps of a trial and the investigators' paperwork. Any other kind, even an unknown one, is in the timeline.
DETAIL = frozenset({"applied", "checked", "reverted", "control", "contract", "auction", "trust", "notice", "reminder"})
MOST_MOMENTS = 200


class Moment(Value):
    at: datetime
    actor: str
    text: str


class TrialLine(Value):
    trial: int | None
    fix: str
    investigator: str
    verdict: str
    reason: str


class Postmortem(Value):
    id: str
    service: str
    status: str
    outcome: str
    summary: str
    diagnosis: Diagnosis | None
    harm: Harm
    opened_at: datetime
    closed_at: datetime | None
    detection_seconds: float | None  # from the last patrol that passed, so an upper bound
    cause: str | None  # as the author of the fix that was kept gave it
    found_by: str | None
    controlled: bool
    suspicions: tuple[str, ...]  # where no fix was kept
    tried: tuple[TrialLine, ...]
    diff: str | None
    undone: bool
    untried_diffs: tuple[str, ...]
    suggested_check: str | None
    timeline: tuple[Moment, ...]
    left_out: int


def of_incident(store: Store, incident: Incident) -> Postmortem:
    events = incidents.events(store, incident.id)

    def every(kind: str) -> list[Event]:
        return [event for event in events if event.kind == kind]

    kept, committed, review = (
        found[-1].data if (found := every(kind)) else {} for kind in ("kept", "committed", "retrospective")
    )
    waiting = every("approval_requested")[-1:] if incident.status == "awaiting_approval" else []
    moments = [Moment(at=e.at, actor=e.actor, text=e.text) for e in events if e.kind not in DETAIL]
    left_out = max(0, len(moments) - MOST_MOMENTS)
    healthy = incident.last_healthy_at
    noticed = incident.noticed_at or incident.opened_at  # a pause can hold back the opening
    return Postmortem(
        id=incident.id,
        service=incident.service,
        status=incident.status,
        outcome=incident.reason,
        summary=incident.summary,
        diagnosis=diagnoses.of(incident),
        harm=diagnoses.harm_of(events),
        opened_at=incident.opened_at,
        closed_at=incident.closed_at,
        detection_seconds=max(0, (noticed - healthy).total_seconds()) if healthy else None,
        cause=kept.get("cause"),
        found_by=kept.get("investigator"),
        controlled=bool(kept and committed.get("controlled")),
        suspicions=() if kept else tuple(dict.fromkeys(event.text for event in every("hypothesis")))[:10],
        tried=tuple(map(_tried, every("verdict"))),
        diff=kept.get("diff") or None,
        undone=any(not event.data.get("stuck") for event in every("undone")),
        untried_diffs=() if kept else tuple(d for e in every("suggestion") + waiting if (d := e.data.get("diff"))),
        suggested_check=review.get("suggested_check"),
        timeline=tuple(moments[: MOST_MOMENTS // 2] + moments[MOST_MOMENTS // 2 + left_out :]),
        left_out=left_out,
    )


def _tried(event: Event) -> TrialLine:
    words = {key: str(event.data.get(key) or "") for key in ("fix", "investigator", "verdict", "reason")}
    return TrialLine(trial=event.data.get("trial"), **words)


def markdown(store: Store, incident: Incident) -> str:
    return "\n\n".join(_blocks(of_incident(store, incident))) + "\n"


def _blocks(report: Postmortem) -> Iterator[str]:
    yield f"# Postmortem: {markdown_text(report.id)}"
    if told := explain(report.diagnosis, report.status):
        yield from _diagnosis(told)
        yield "## The incident"
    yield "\n".join(f"- **{name}:** {markdown_text(value)}" for name, value in _facts(report))
    yield "## Cause"
    yield from _cause(report)
    yield "## What was tried"
    rows = [
        (str(each.trial or "commit"), each.fix, each.investigator, each.verdict, each.reason) for each in report.tried
    ]
    yield _table(("trial", "fix", "proposed by", "verdict", "why"), rows) if rows else "Nothing was tried."
    yield "## The fix"
    yield from _fix(report)
    yield "## Suggested check"
    yield fenced(report.suggested_check, "toml") if report.suggested_check else "The record suggests none."
    yield "## Timeline"
    moments = [(f"{each.at:%m-%d %H:%M:%S}", each.actor, each.text) for each in report.timeline]
    if report.left_out:
        moments.insert(MOST_MOMENTS // 2, ("", "", f"({report.left_out} events are left out here)"))
    yield _table(("time (UTC)", "who", "what"), moments)


def _diagnosis(told: Explanation) -> Iterator[str]:
    yield "## Diagnosis"
    yield f"**Layer: {told.layer}.** {markdown_text(f'{told.summary} {told.basis}')}"
    for label, items in told.sections:
        yield f"**{label}:**"
        yield fenced("\n".join(items), "text")


def _facts(report: Postmortem) -> Iterator[tuple[str, str]]:
    yield "Service", report.service
    yield "Failure", report.summary
    yield "Status", report.status.replace("_", " ")
    yield "Opened", f"{report.opened_at:%Y-%m-%d %H:%M:%S} UTC"
    if report.closed_at:
        lasted = span((report.closed_at - report.opened_at).total_seconds())
        yield "Closed", f"{report.closed_at:%Y-%m-%d %H:%M:%S} UTC, after {lasted}"
    else:
        yield "Closed", "not yet, so this account is incomplete"
    if report.detection_seconds is None:
        yield "Detection delay", "unknown: no patrol had found the service healthy"
    else:
        yield "Detection delay", f"at most {span(report.detection_seconds)}, from the last patrol that passed"
    yield "Harm", report.harm.text
    if report.outcome:
        yield "Outcome", report.outcome


def _cause(report: Postmortem) -> Iterator[str]:
    if report.cause is None:
        yield "No cause was proven." + (" The investigators suspected:" if report.suspicions else "")
        if report.suspicions:
            yield "\n".join(f"- *Unproven:* {markdown_text(text)}" for text in report.suspicions)
        return
    yield f"In the words of *{markdown_text(report.found_by or 'its author')}*: {markdown_text(report.cause)}"
    yield (
        "The checks passed with the fix, and failed again without it."
        if report.controlled
        else "The checks passed with the fix. It had no control, so nothing shows that it was needed."
    )


def _fix(report: Postmortem) -> Iterator[str]:
    if report.diff:
        yield fenced(report.diff, "diff")
    else:
        yield "No fix was kept."
    if report.undone:
        yield "A person has since undone it."
    for diff in report.untried_diffs:
        yield "Proposed, and not in place:"
        yield fenced(diff, "diff")


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *([markdown_text(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
