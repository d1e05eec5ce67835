"""The Reviewer's objections to a whole fix, and how earlier fixes to the same things ended."""

from collections.abc import Sequence

from mayday.rules.approval import review
from mayday.rules.approval.gate import PartFacts
from mayday.rules.approval.review import Objection
from mayday.rules.approval.risk import TrackRecord
from mayday.rules.fixes.fix import Fix, RunAction, RunRemedy
from mayday.tools.site import Site
from mayday.tools.snapshots.entry import Snapshot

REMEMBERED = 20  # so many of the latest fixes to the same things count towards the risk


def objections(site: Site, fix: Fix, facts: Sequence[PartFacts], now: Snapshot) -> tuple[Objection, ...]:
    pairs = zip(fix.parts, facts, strict=True)
    parts = [(part, known) for part, known in pairs if not isinstance(part, RunAction | RunRemedy)]
    revisions = [
        site.resources.driver(path).revision(path, now.get(path), [pair for pair in parts if pair[0].path == path])
        for path in dict.fromkeys(part.path for part, known in parts if known.is_new)
    ]
    expected = (site.vault.redact(check.contains) for check in site.service.check if check.contains)
    return review.objections(revisions, list(dict.fromkeys(expected))) if revisions else ()


def _targets(fix: Fix) -> set[str]:
    runs = {*(f"action:{name}" for name in fix.actions), *(f"remedy:{part.name}" for part in fix.remedies)}
    return {*runs, *(part.path for part in fix.changes)} or {""}


def record(site: Site, fix: Fix) -> TrackRecord:
    """A trial that only failed to heal did no harm, and counts neither way."""
    targets = _targets(fix)
    endings = [
        operation.stage == "kept"
        for operation in site.history.all()
        if (operation.applied and _targets(operation.fix) & targets)
        and (
            operation.stage in ("kept", "undone", "stuck", "abandoned")
            or operation.applied.outcome == "failed"
            or (operation.commit and operation.stage == "reverted")
        )
    ][-REMEMBERED:]
    return TrackRecord(held=sum(endings), went_badly=len(endings) - sum(endings))
