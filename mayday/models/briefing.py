"""The brief, as a model investigator reads it."""

from collections.abc import Mapping, Sequence

from mayday.rules.diagnosis.diagnosis import Diagnosis
from mayday.rules.fixes.verdict import Attempt
from mayday.rules.investigation.hypothesis import Brief
from mayday.rules.text.excerpts import around
from mayday.rules.value import clip

LONGEST_QUOTE, SHORTEST_QUOTE = 1200, 60
MOST_DIFF_LINES = 8
NO_BASELINE = "Mayday has never seen this service healthy, so it cannot tell what changed. Any file may be at fault."


def changed_lines(diff: str) -> list[str]:
    """Returns the lines that a unified diff removes and adds, without its headers and context."""
    lines, in_hunk = [], False
    for line in diff.split("\n"):
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff --git "))
        if in_hunk and line.startswith(("+", "-")) and not line.startswith(("--- a/", "+++ b/")):
            lines.append(line.rstrip("\r"))
    return lines


def _attempt(attempt: Attempt, diff: str, longest: int) -> str:
    moved = [
        f"{word}: {', '.join(names)}" for word, names in (("better", attempt.better), ("worse", attempt.worse)) if names
    ]
    said = [error.strip().rpartition("\n")[2] for error in attempt.errors[:1]]
    outcome = "; ".join([f"trial {attempt.number}, {attempt.fix.summary}: {attempt.verdict}", *moved])
    changes = clip("\n".join(changed_lines(diff)[:MOST_DIFF_LINES]), longest)
    return "\n".join(filter(None, [outcome, changes, clip("; ".join([attempt.reason, *said]), longest)]))


def _findings(diagnosis: Diagnosis | None) -> list[str]:
    if diagnosis is None:
        return []
    others = [each.summary for each in diagnosis.findings if each.summary not in diagnosis.summary]
    changed = [f"Changed: {'; '.join(diagnosis.changed)}"] if diagnosis.changed else []
    return [f"{diagnosis.layer}: {diagnosis.summary}", *changed, *others[:3]]


def _heading(brief: Brief) -> str:
    heading = f"Service {brief.service}, round {brief.round}, a failure of the kind `{brief.category}`."
    if brief.diagnosis and not brief.diagnosis.baseline:
        return f"{heading} {NO_BASELINE}"
    if brief.changed:
        return f"{heading} Files or rows changed since it was healthy: {brief.changed}."
    return f"{heading} No watched file or row has changed since it was healthy." if brief.diagnosis else heading


def briefing(brief: Brief, notes: Sequence[str], actions: Sequence[str], diffs: Mapping[int, str], room: int) -> str:
    """Writes the brief in at most `room` characters. Every section gets some room, however long the others are.

    `diffs` holds what each earlier trial changed, by the trial's number.
    """
    cases = [
        f"{case.cause} Healed by: {case.fix.summary}." + (f" Failed: {'; '.join(case.failed)}" if case.failed else "")
        for case in brief.precedents[:2]
    ]
    checks = [f"{check.name}: {check.detail}" for check in brief.health.failing[:4]]
    longest = LONGEST_QUOTE
    while True:
        sections = {
            "Diagnosis from Mayday's probes, unproven": [clip(each, longest) for each in _findings(brief.diagnosis)],
            "Failing checks": [around(each.strip(), longest) for each in checks],
            "From people and alerts": [clip(each, longest) for each in notes[-5:]],
            "New errors": [around(each.strip(), longest) for each in brief.errors[:3]],
            "Tried already": [_attempt(each, diffs.get(each.number, ""), longest) for each in brief.attempts[-5:]],
            "Similar past cases": [clip(each, longest) for each in cases],
            "Actions": [clip(each, longest) for each in actions[:8]],
        }
        quoted = [
            f"{title}:\n" + "\n".join(f"- {line.strip()}".replace("\n", "\n  ") for line in lines)
            for title, lines in sections.items()
            if lines
        ]
        text = "\n".join([_heading(brief), *quoted])
        if len(text) <= room or longest <= SHORTEST_QUOTE:
            return clip(text, room)
        longest = max(SHORTEST_QUOTE, longest * 4 // 5)
