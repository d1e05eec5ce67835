"""What Risk and the Reviewer need to know of a fix, worked out where the whole files are."""

from collections import Counter
from collections.abc import Iterable, Sequence

from mayday.rules.approval import cover_ups, review, small_repairs
from mayday.rules.approval.gate import PartFacts
from mayday.rules.approval.review import Objection, Revision
from mayday.rules.approval.risk import Record
from mayday.rules.fixes.fix import Change, Edit, Fix, RestoreLines, RunAction, SetMode, SetRow
from mayday.rules.text.diff import Lines, splice
from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.spelling import standing_alone
from mayday.tools.planning import render
from mayday.tools.planning.plan import new_lines, plan, text_of
from mayday.tools.resources.files.tree import Entry, Snapshot
from mayday.tools.site import Site

REMEMBERED = 20  # of such fixes


def _counted(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(line.rstrip() for line in lines if line.strip())


def restores(site: Site, part: Change, before: Entry | None, after: Entry | None) -> bool:
    """Whether it goes back to a healthy generation, by reference or by writing the same thing out."""
    healthy = site.generations.versions(part.path)
    if isinstance(part, SetMode):
        return any(old.mode == part.mode for old in healthy)
    if not isinstance(part, Edit | SetRow) or (after and any(old.digest == after.digest for old in healthy)):
        return True
    if isinstance(part, SetRow):
        return False
    text = text_of(site, part.path, before)
    now, out, into = map(_counted, (text.lines, text.lines[part.start : part.end], new_lines(site, part, text)))
    olds = (Text.of(site.blobs.get(old.digest)) for old in healthy if old.kind == "file")
    return out != into and any(
        into - out <= then - now and out - into <= now - then for then in (_counted(old.lines) for old in olds if old)
    )


def repairs(site: Site, path: str, removed: Sequence[str], added: Sequence[str]) -> bool:
    respelled = small_repairs.respelling(removed, added)
    if respelled is None:
        return small_repairs.only_punctuates(removed, added)
    wrong, right = respelled
    if not cover_ups.is_guard(wrong):
        return True
    # Misspelling REQUIRE_LOGIN switches it off.
    healthy = (decode(site.blobs.get(old.digest)) for old in site.generations.versions(path) if old.kind == "file")
    return cover_ups.is_guard(right) and not any(standing_alone(wrong).search(text) for text in healthy)


def _revision(
    site: Site, path: str, entry: Entry | None, parts: list[tuple[Change, PartFacts]], now: Snapshot
) -> Revision:
    if rows := [part for part, _ in parts if isinstance(part, SetRow)]:
        after = plan(site, Fix(parts=(rows[0],)), now)[0].after
        return Revision(path, render.shown_lines(site, path, entry) or [], render.shown_lines(site, path, after) or [])
    text = text_of(site, path, entry)
    edits = [(part, facts) for part, facts in parts if isinstance(part, Edit | RestoreLines)]

    def shown(lines: Lines) -> Lines:
        return [f"{render.shown(site, path, line)}\n".encode() for line in lines]

    # An objection quotes changed lines alone, so the others need no redaction.
    without: list[tuple[int, int, Lines]] = []
    with_it: list[tuple[int, int, Lines]] = []
    for part, facts in edits:
        new = shown(new_lines(site, part, text))
        without.append((part.start, part.end, shown(text.lines[part.start : part.end]) if facts.is_new else new))
        with_it.append((part.start, part.end, new))
    old, revised = ([decode(line).rstrip("\r\n") for line in splice(text.lines, e)] for e in (without, with_it))
    return Revision(path, old, revised)


def objections(site: Site, fix: Fix, facts: Sequence[PartFacts], now: Snapshot) -> tuple[Objection, ...]:
    parts = [(p, f) for p, f in zip(fix.parts, facts, strict=True) if not isinstance(p, RunAction | SetMode)]
    revisions = [
        _revision(site, path, now.get(path), [pair for pair in parts if pair[0].path == path], now)
        for path in dict.fromkeys(part.path for part, known in parts if known.is_new)
    ]
    expected = (site.vault.redact(check.contains) for check in site.service.check if check.contains)
    return review.objections(revisions, list(dict.fromkeys(expected))) if revisions else ()


def _targets(fix: Fix) -> set[str]:
    return {*(f"action:{name}" for name in fix.actions), *(part.path for part in fix.changes)} or {""}


def record(site: Site, fix: Fix) -> Record:
    """A trial that only failed to heal did no harm, and counts neither way."""
    targets = _targets(fix)
    endings = [
        operation.stage == "kept"
        for operation in site.journal.all()
        if (operation.applied and _targets(operation.fix) & targets)
        and (
            operation.stage in ("kept", "undone", "stuck", "abandoned")
            or operation.applied.outcome == "failed"
            or (operation.commit and operation.stage == "reverted")
        )
    ][-REMEMBERED:]
    return Record(held=sum(endings), went_badly=len(endings) - sum(endings))
