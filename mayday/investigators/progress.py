"""Builds on refuted fixes that got the service further, for the case where one fault hides another."""

import re
from typing import NamedTuple

from mayday.investigators.desk import Desk
from mayday.rules.diagnosis.categories import error_shape
from mayday.rules.diagnosis.clues import Clues, names_file
from mayday.rules.fixes.fix import Draft, Edit, Fix, RestoreLines
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.investigation.hypothesis import Brief

MOST_STEPS = 2


class Advance(NamedTuple):
    fix: Fix
    errors: tuple[str, ...]  # seen while it was in place


def steps(brief: Brief) -> list[Advance]:
    """Returns the refuted fixes to build on.

    Those that improved the most come first, then the longest, then the earliest tried, which was the likeliest.
    """
    tried = [attempt for attempt in brief.attempts if attempt.verdict == "refuted" and not attempt.fix.actions]
    found = [attempt for attempt in tried if attempt.fix.parts and _got_further(attempt, tried, brief)]
    fresh = [one for one in found if not any(one.fix.part_ids < other.fix.part_ids for other in tried)]
    fresh.sort(key=lambda attempt: (-len(attempt.better), -len(attempt.fix.parts), attempt.number))
    return [Advance(attempt.fix, _errors(attempt)) for attempt in fresh[:MOST_STEPS]]


def _errors(attempt: Attempt) -> tuple[str, ...]:
    return attempt.errors or (attempt.reason,)


def _complaints(errors: tuple[str, ...]) -> set[str]:
    """Returns each line of the messages without its times and ids, and each place that they blame."""
    clues = Clues(errors)
    lines = {re.sub(r"^.*?exit #: ", "", error_shape(line)) for line in clues.said.split("\n") if "[…]" not in line}
    return {line for line in lines if line.strip()} | {f"{path}:{line}" for path, line in clues.places}


def _got_further(attempt: Attempt, tried: list[Attempt], brief: Brief) -> bool:
    if any(isinstance(part, RestoreLines) and _shifts(part) for part in attempt.fix.parts):
        return False  # its errors count lines in a file that cannot be read here
    if attempt.better:
        return not attempt.worse
    # A wrong guess changes the error too, but the new error is then about the guess.
    last = attempt.fix.parts[-1]
    places = Clues(_errors(attempt)).places
    blamed = [line for path, line in places[:1] if isinstance(last, Edit) and names_file(path, last.path)]
    if isinstance(last, Edit) and last.start + 1 in blamed and last.start < last.end:
        return False
    earlier = [_errors(other) for other in tried if other.fix.part_ids < attempt.fix.part_ids]
    # Only the newest error surely describes the current files, because the logs also hold the trials' errors.
    before = earlier[-1] if earlier else Clues.of(brief.health, brief.errors).texts
    newest = next(filter(None, (_complaints((error,)) for error in before)), set())
    return not attempt.worse and bool(newest - _complaints(_errors(attempt)))


def _shifts(part: RestoreLines) -> bool:
    return part.end - part.start != part.source_end - part.source_start


async def extended(earlier: Fix, draft: Draft, desk: Desk) -> Fix | None:
    """Combines the earlier fix with this draft. Returns None if the draft does not apply, or adds nothing."""
    for index, part in enumerate(earlier.parts):
        if isinstance(part, Edit) and (part.path, part.start + 1) == (draft.path, draft.line):
            lines = part.text.splitlines()
            if draft.old in lines:
                lines[lines.index(draft.old)] = draft.new
                again = part.model_copy(update={"text": "".join(f"{line}\n" for line in lines)})
                return await desk.rebase(Fix(parts=(*earlier.parts[:index], *earlier.parts[index + 1 :], again)))
    added = await desk.draft([draft])
    if added is None or added.part_ids <= earlier.part_ids:
        return None
    return await desk.rebase(Fix(parts=earlier.parts + added.parts)) if earlier.parts else added
