"""Pairs an edit with an action, for a process that died on a bad file and that the reload cannot start again."""

from collections.abc import Sequence

from mayday.rules.fixes.fix import Fix
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.health import Health
from mayday.rules.investigation.hypothesis import Hypothesis
from mayday.rules.investigation.judge import FAINT

MOST_REVIVALS = 4
PARTS_ALONE = 3


def revivals(health: Health, staked: Sequence[Hypothesis], attempts: Sequence[Attempt]) -> list[Hypothesis]:
    """Pairs each of the likeliest edits with the action that fits best.

    That action must already have failed alone. Otherwise any edit that was paired with it would seem to heal.
    """
    edits = [attempt for attempt in attempts if attempt.fix.changes and not attempt.fix.actions]
    if not health.is_down or not edits or not all(attempt.failure == "reload" for attempt in edits):
        return []
    ranked = [(each, each.fix) for each in sorted(staked, key=lambda each: -each.confidence) if each.fix]
    start = next((fix for each, fix in ranked if fix.actions and not fix.changes and each.confidence > FAINT), None)
    if start is None or all(attempt.fix != start or attempt.verdict != "refuted" for attempt in attempts):
        return []
    found: dict[Fix, Hypothesis] = {}
    for each, fix in ranked:
        # An action may be irreversible, so the fix cannot be cut down afterwards. Each change is tried on its own.
        alone = [(part,) for part, lead in zip(fix.parts, each.leads, strict=False) if not lead.inert]
        for parts in [] if fix.actions or not fix.parts else alone[:PARTS_ALONE] if each.leads else [fix.parts]:
            both = Fix(parts=parts + start.parts)
            found.setdefault(both, each.model_copy(update={"fix": both, "leads": ()}))
    return list(found.values())[:MOST_REVIVALS]
