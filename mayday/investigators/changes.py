"""What differs from the healthy generations? Proposes undoing it, the part that the errors mention first."""

import itertools
import re

from mayday.investigators.desk import Desk
from mayday.rules.diagnosis.clues import DENIED, WORD, Clues
from mayday.rules.fixes.fix import Fix
from mayday.rules.investigation.hypothesis import Brief, Hypothesis, Lead
from mayday.tools.api import table
from mayday.tools.api.evidence import Difference, Differences

TOOLS = frozenset({"snapshot_diff"})
STEPS_BACK = (0, 1, 3, 7, 15)  # an older generation's differences mostly include the newer ones', so few need be tried
READ_ONE_BY_ONE = 8
NAMED = 2.0
_COMMENT = re.compile(r"\s*($|#(?!!|include|define)|//|;|--\s|/\*.*\*/\s*$|<!--.*-->\s*$)")
_COMPOUND = re.compile(r"\w[_.-]\w|[a-z][A-Z]")
_VALUE = re.compile(r"[\w.:/-]*\w")


def bid(brief: Brief) -> tuple[float, str]:
    if brief.changed:
        return 0.9, f"{brief.changed} of the files and rows differ from a healthy generation"
    return 0, "nothing differs from a healthy generation"


def is_inert(difference: Difference) -> bool:
    short = max(len(difference.now), len(difference.healthy)) < 8  # a longer one is not shown whole
    return short and difference.line > 0 and all(map(_COMMENT.match, difference.now + difference.healthy))


def _tokens(*texts: str) -> set[str]:
    return {token for text in texts for pattern in (WORD, _VALUE) for token in pattern.findall(text)}


class Suspicion:
    """How strongly the errors point at a difference."""

    def __init__(self, brief: Brief) -> None:
        self._clues = Clues.of(brief)
        checks = brief.health.failing
        # A page that a check fetched holds its title and footer whatever is wrong, and a frame quotes sound lines.
        own_words = [check.detail if check.status is None else check.detail.partition("\n")[0] for check in checks]
        self._words = Clues((*brief.errors, *own_words)).spoken
        self._said = _tokens(self._words.text)
        self._seen = _tokens(self._clues.text)
        self._failing = {word for check in checks for word in re.findall(r"[a-z]{3,}", check.name.lower())}

    def of(self, difference: Difference) -> float:
        if is_inert(difference):
            return -1
        clues, path, line = self._clues, difference.path, difference.line
        now, healthy = _tokens(*difference.now), _tokens(*difference.healthy)
        changed = {token for token in now ^ healthy if len(token) > 3}
        keys = {token for token in now & healthy & self._said if len(token) > 4}
        span = range(line, line + max(1, len(difference.now)))
        gaps = [min(abs(blamed - own) for own in span) for blamed in clues.lines_in(path)] if line else []
        whole = difference.whole_file
        around = set(re.findall(r"[a-z]+", " ".join((*difference.context, *difference.now, path)).lower()))
        signs = {
            "at the blamed line": (5, 2.5, 1.5, 1)[min(gaps)] if gaps and min(gaps) <= 3 else 0,
            "at a line blamed with no file": 1.5 * (line in clues.bare_lines and not gaps),
            "in a file that is named": (3 if whole else 1) * clues.mentions_file(path),
            "a changed name is in the error": 3 if changed & self._said else 0.8 * bool(changed & self._seen),
            "its key is in the error": 2 if any(_COMPOUND.search(key) for key in keys) else 1.0 * bool(keys),
            "access is denied": 3 * (difference.what == "mode" and clues.says(DENIED)),
            "a whole file is gone": 1.5 * (difference.what == "lost" and (whole or line == 1)),
            "near what a failing check is about": 0.3 * len(around & self._failing),
        }
        return sum(signs.values())

    def lead(self, difference: Difference, score: float) -> Lead:
        return Lead(
            named=score >= NAMED,
            hinted=self._words.mentions_file(difference.path),
            inert=is_inert(difference),
            cost=difference.cost,
            finer=difference.finer,
        )


async def investigate(brief: Brief, desk: Desk) -> list[Hypothesis]:
    suspicion = Suspicion(brief)
    newest = await desk.call(table.snapshot_diff, back=0)
    if newest is None:
        return []
    last = newest.generations - 1
    read = [(0, newest, desk.calls[-1])]
    for step in sorted(step for step in {*range(READ_ONE_BY_ONE), *STEPS_BACK, last} if 0 < step <= last):
        if older := await desk.call(table.snapshot_diff, back=step):
            read.append((step, older, desk.calls[-1]))
    # Where a value has changed twice, skipping a generation would bring back an older value than need be.
    worth = [
        (found, call)
        for (step, found, call), after in itertools.zip_longest(read, read[1:])
        if step in STEPS_BACK or after is None or _restored(found) - _restored(after[1])
    ]
    staked = (_hypothesis(found, age, suspicion, call) for age, (found, call) in enumerate(worth))
    return [hypothesis for hypothesis in staked if hypothesis]


def _restored(found: Differences) -> set[tuple[str, int, tuple[str, ...]]]:
    return {(each.path, each.line, each.healthy) for each in found.differences if not is_inert(each)}


def _hypothesis(found: Differences, age: int, suspicion: Suspicion, call: str) -> Hypothesis | None:
    scored = [(suspicion.of(difference), difference) for difference in found.differences]
    scored.sort(key=lambda pair: (-pair[0], pair[1].what != "relinked", pair[1].cost))
    if not scored:
        return None
    top, first = scored[0]
    when = "since an earlier healthy generation" if age else "since the service was last healthy"
    count = "One edit was" if len(scored) == 1 else f"{len(scored)} edits were"
    where = first.undo.summary.split(" ", 2 if first.what == "mode" else 1)[-1]
    return Hypothesis(
        investigator="changes",
        cause=f"{count} made {when}" + (f"; the errors point at {where}." if top >= NAMED else "."),
        confidence=round((0.85 if top >= NAMED else 0.6) - 0.04 * min(age, 2) - 0.01 * max(age - 2, 0), 2),
        evidence=(call,),
        fix=Fix(parts=tuple(difference.undo for _, difference in scored)),
        leads=tuple(suspicion.lead(difference, score) for score, difference in scored),
    )
