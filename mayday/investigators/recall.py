"""What healed this before, and what do the runbooks say?"""

from mayday.investigators.desk import Desk
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.diagnosis.runbooks import advised, covers
from mayday.rules.fixes.fix import Fix, RunAction
from mayday.rules.investigation.hypothesis import Brief, Grounds, Hypothesis
from mayday.tools.api import table

TOOLS = frozenset({"runbook_search", "service_info"})


def bid(brief: Brief) -> tuple[float, str]:
    if any(precedent.same_errors for precedent in brief.precedents):
        return 1.0, "this same failure has been healed before"
    return (0.6, "a similar failure has been healed before") if brief.precedents else (0.2, "a runbook may cover it")


async def investigate(brief: Brief, desk: Desk) -> list[Hypothesis]:
    found = []
    for precedent in brief.precedents:
        # An edit that applies again is evidence in itself. An action always applies, so it shows nothing.
        if fix := await desk.rebase(precedent.fix):
            sure = (0.95 if precedent.same_errors else 0.88) if fix.changes else 0.55 if precedent.same_errors else 0.25
            grounds: Grounds | None = "case" if fix.changes or precedent.same_errors else None
            cause = f"As in {precedent.incident}: {precedent.cause.rpartition(': ')[2]}"
            found.append(Hypothesis(investigator="recall", cause=cause, confidence=sure, fix=fix, grounds=grounds))
    return found + await _from_runbooks(brief, desk)


async def _from_runbooks(brief: Brief, desk: Desk) -> list[Hypothesis]:
    causes = [text.strip().rpartition("\n")[2] for text in Clues.of(brief.health, brief.errors).texts]
    hits = await desk.call(table.runbook_search, query=" ".join(causes)[:600])
    info = await desk.call(table.service_info) if hits and hits.passages else None
    if not hits or not info:
        return []
    best, failing = hits.passages[0], " ".join(check.name for check in brief.health.failing)
    if not any(covers(f"{best.heading}\n{best.text}", cause, failing) for cause in causes):
        return []
    return [
        Hypothesis(
            investigator="recall",
            cause=f"The runbook {best.path} ({best.heading or 'untitled'}) names the action {name}.",
            confidence=0.3,
            evidence=tuple(desk.calls),
            fix=Fix(parts=(RunAction(name=name),)),
        )
        for name in advised(best.text, info.actions)
    ]
