"""What Risk and the Reviewer need to know of an edit to a file."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from mayday.rules.approval.gate import PartFacts
from mayday.rules.approval.novelty import novelties
from mayday.rules.approval.review import Revision
from mayday.rules.approval.small_repairs import is_small_repair
from mayday.rules.fixes.fix import Change, Edit, RestoreLines, SetMode
from mayday.rules.text.diff import Lines, splice
from mayday.rules.text.encoding import Text, decode
from mayday.tools.resources.files.editing import new_lines
from mayday.tools.resources.files.tree import Tree
from mayday.tools.snapshots.entry import Entry

LineFacts = Callable[[str, Sequence[str], Sequence[str], Lines], PartFacts]


def of_part(
    tree: Tree, part: Change, before: Entry | None, after: Entry | None, line_facts: LineFacts
) -> PartFacts | None:
    """Returns None for a kind of part that is not particular to files."""
    path, healthy = part.path, tree.context.generations.versions(part.path)
    if isinstance(part, SetMode):
        wider = all(part.mode & ~mode for mode in [part.base_mode, *(old.mode for old in healthy)])
        return line_facts(path, [f"mode {part.base_mode:o}"], [f"mode {part.mode:o}"], ()).model_copy(
            update={
                "restores": any(old.mode == part.mode for old in healthy),
                "novelties": (f"the wider mode {part.mode:o}",) if wider else (),
            }
        )
    if not isinstance(part, Edit | RestoreLines):
        return None
    text = tree.text_of(path, before)
    removed = [tree.shown(path, line) for line in text.lines[part.start : part.end]]
    added = [tree.shown(path, line) for line in new_lines(tree, part, text)]
    facts = line_facts(path, removed, added, text.lines[: part.start])
    if isinstance(part, RestoreLines):
        return facts.model_copy(update={"restores": True})
    restores = any(after and old.digest == after.digest for old in healthy) or _restores(tree, part, text, healthy)
    new_content = "".join(_contents(tree, [after]))
    return facts.model_copy(
        update={
            "restores": restores,
            "repairs": not restores and is_small_repair(removed, added, _contents(tree, healthy)),
            "novelties": novelties(
                new_content, _contents(tree, [before, *healthy]), tree.origin(path), tree.vault.redact
            ),
        }
    )


def _contents(tree: Tree, entries: Iterable[Entry | None]) -> Iterator[str]:
    return (decode(tree.blobs.get(entry.digest)) for entry in entries if entry and entry.kind != "opaque")


def _counted(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(line.rstrip() for line in lines if line.strip())


def _restores(tree: Tree, part: Edit, text: Text, healthy: Sequence[Entry]) -> bool:
    """Whether the edit writes out the very lines that a healthy generation had."""
    now, out, into = map(_counted, (text.lines, text.lines[part.start : part.end], new_lines(tree, part, text)))
    olds = (Text.of(tree.blobs.get(old.digest)) for old in healthy if old.kind == "file")
    return out != into and any(
        into - out <= then - now and out - into <= now - then for then in (_counted(old.lines) for old in olds if old)
    )


def revision(tree: Tree, path: str, before: Entry | None, parts: Sequence[tuple[Change, PartFacts]]) -> Revision:
    edits = [(part, facts) for part, facts in parts if isinstance(part, Edit | RestoreLines)]
    if not edits:
        return Revision(path, [], [])
    text = tree.text_of(path, before)

    def shown(lines: Lines) -> Lines:
        return [f"{tree.shown(path, line)}\n".encode() for line in lines]

    # An objection quotes changed lines alone, so the others need no redaction.
    without: list[tuple[int, int, Lines]] = []
    with_it: list[tuple[int, int, Lines]] = []
    for part, facts in edits:
        new = shown(new_lines(tree, part, text))
        without.append((part.start, part.end, shown(text.lines[part.start : part.end]) if facts.is_new else new))
        with_it.append((part.start, part.end, new))
    old, revised = ([decode(line).rstrip("\r\n") for line in splice(text.lines, e)] for e in (without, with_it))
    return Revision(path, old, revised)
