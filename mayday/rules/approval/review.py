"""The Reviewer's objections to a fix, and what closes one."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from mayday.rules.approval import cover_ups
from mayday.rules.approval.gate import Gate
from mayday.rules.value import Value, clip

Kind = Literal["limit", "silence", "guard", "answer", "model", "more"]
MOST_OBJECTIONS = 8
LONG_WAIT = 120  # seconds; where no timeout was set, a shorter one is taken for a safeguard
ENDLESS = 1e18  # JSON has no infinity
_ADVISES_AGAINST = re.compile(r"\b(?:never|not|cannot|don't|avoid)\b", re.IGNORECASE)


class Revision(NamedTuple):
    """One whole file or row, without and with the parts of a fix that no healthy generation had."""

    path: str
    before: Sequence[str]
    after: Sequence[str]


class Objection(Value):
    kind: Kind
    claim: str
    experiment: str
    path: str = ""
    subject: str = ""  # the key that is raised, or the text that is hard-coded
    amount: float = 0

    @property
    def measurement(self) -> tuple[str, dict[str, Any]] | None:
        """Returns the tool call that could close the objection, or None if only a person can close it."""
        if self.kind == "limit":
            return "runbook_search", {"query": self.subject}
        return ("snapshot_diff", {}) if self.kind in ("silence", "answer") else None


def _quoted(line: str) -> str:
    return f"`{clip(line.strip(), 120)}`"


def _only_in(these: Sequence[str], those: Sequence[str]) -> list[str]:
    return list((Counter(map(str.strip, these)) - Counter(map(str.strip, those))).elements())


def _raised_limits(path: str, before: list[str], removed: list[str], added: list[str]) -> Iterator[Objection]:
    new = [(line, key, amount) for line in added for key, amount in cover_ups.limits(line)]
    replaced, standing = (
        dict(sorted((pair for line in lines for pair in cover_ups.limits(line)), reverse=True)) if new else {}
        for lines in (removed, before)
    )
    for line, key, amount in new:
        unchanged = any((key, amount) in cover_ups.limits(old) for old in removed[:200])
        if amount > replaced.get(key, standing.get(key, LONG_WAIT)) and not unchanged:
            yield Objection(
                kind="limit",
                claim=f"{path} raises {key} ({_quoted(line)}), so what is slow or failing may only be waited out",
                experiment=f"Show that a runbook or a healthy generation gives {key} at least this value.",
                path=path,
                subject=key,
                amount=min(amount, ENDLESS),
            )


def _silenced(
    path: str, before: list[str], after: list[str], removed: list[str], added: list[str]
) -> Iterator[Objection]:
    if cover_ups.silences(after) > cover_ups.silences(before):
        how = "catches or ignores an error and does not pass it on"
    elif len(lost := cover_ups.throws(removed)) > len(cover_ups.throws(added)):
        how = f"no longer raises an error ({_quoted(lost[0])})"
    else:
        return
    experiment = "Show that a healthy generation treated the error this way, or see whether it still occurs."
    yield Objection(kind="silence", claim=f"{path} {how}, so its cause may remain", experiment=experiment, path=path)


def _unguarded(path: str, removed: list[str], added: list[str]) -> Iterator[Objection]:
    lost = cover_ups.guards(removed) - cover_ups.guards(added)
    opened = cover_ups.disabled_guards(added)
    if len(opened) > len(cover_ups.disabled_guards(removed)):
        how = _quoted(opened[0])
    elif lost:
        how = f"{_quoted(next(iter(lost)))} is gone"
    else:
        return
    yield Objection(
        kind="guard",
        claim=f"{path} takes a login or a verification away ({how})",
        experiment="With the fix in place, make the request without credentials: it must still be refused.",
        path=path,
    )


def _answers(revision: Revision, removed: list[str], added: list[str], expected: Sequence[str]) -> Iterator[Objection]:
    path = revision.path
    experiment = "Show that a healthy generation had it there, or check something else that the answer should hold."
    for text in expected:
        if cover_ups.mentions(revision.after, text) > cover_ups.mentions(revision.before, text):
            claim = f"{path} hard-codes {_quoted(text)}, the very text that a check looks for"
            yield Objection(kind="answer", claim=claim, experiment=experiment, path=path, subject=text[:300])
    if len(fixed := cover_ups.successes(added)) > len(cover_ups.successes(removed)):
        claim = f"{path} hard-codes a successful answer ({_quoted(fixed[0])})"
        yield Objection(kind="answer", claim=claim, experiment=experiment, path=path, subject=fixed[0][:300])


def objections(revisions: Sequence[Revision], expected: Sequence[str]) -> tuple[Objection, ...]:
    """`expected` are the texts that the checks look for."""
    found: list[Objection] = []
    for revision in revisions:
        path, before, after = revision.path, cover_ups.active(revision.before), cover_ups.active(revision.after)
        removed, added = _only_in(before, after), _only_in(after, before)
        found += _unguarded(path, removed, added)
        found += _silenced(path, before, after, removed, added)
        found += _answers(revision, removed, added, expected)
        found += _raised_limits(path, before, removed, added)
    distinct = sorted(dict.fromkeys(found), key=lambda objection: objection.kind != "guard")
    if len(distinct) <= MOST_OBJECTIONS:
        return tuple(distinct)
    # One more objection stands for the rest, so that closing the listed ones does not let the fix through.
    rest = f"there are {len(distinct) - MOST_OBJECTIONS} more objections"
    return (*distinct[:MOST_OBJECTIONS], Objection(kind="more", claim=rest, experiment="Read the whole diff."))


def _allows(objection: Objection, lines: Sequence[str]) -> bool:
    wanted = math.inf if objection.amount >= ENDLESS else objection.amount
    stated = (pair for line in lines for pair in cover_ups.limits(line))
    # An endless wait never counts as a match for a finite one. In a runbook, `timeout = 0` may describe the fault.
    return any(key == objection.subject and (amount == wanted or wanted < amount < math.inf) for key, amount in stated)


def closes(objection: Objection, tool: str, result: Mapping[str, Any]) -> bool:
    """Returns whether a tool's real result answers the objection.

    A log never does, because anybody who can reach the service can write to it.
    """
    if tool == "runbook_search" and objection.kind == "limit":
        texts = (passage["text"] for passage in result.get("passages", ()))
        sentences = [sentence for text in texts for sentence in re.split(r"(?<=[.;])\s|\n\n", text)]
        return _allows(objection, [sentence for sentence in sentences if not _ADVISES_AGAINST.search(sentence)])
    if tool != "snapshot_diff":
        return False
    differences = [each for each in result.get("differences", ()) if each["path"] == objection.path]
    healthy, now = ([line for each in differences for line in each.get(side, ())] for side in ("healthy", "now"))
    match objection.kind:
        case "limit":
            return _allows(objection, cover_ups.active(healthy))
        case "silence":
            return cover_ups.silences(cover_ups.active(healthy)) > cover_ups.silences(cover_ups.active(now))
        case "answer":
            return cover_ups.mentions(healthy, objection.subject) > cover_ups.mentions(now, objection.subject)
    return False


def gate_before_trial(raised: Sequence[Objection]) -> Gate:
    """Asks a person first if the fix may switch off a login or a verification.

    Even a trial would expose the service.
    """
    reasons = tuple(f"the Reviewer objects: {each.claim}" for each in raised if each.kind == "guard")
    return Gate(level="ask-first" if reasons else "auto", reasons=reasons)


def gate_after_review(still_open: Sequence[Objection]) -> Gate:
    reasons = tuple(f"the Reviewer objects: {each.claim}" for each in still_open)
    return Gate(level="approve" if reasons else "auto", reasons=reasons)
