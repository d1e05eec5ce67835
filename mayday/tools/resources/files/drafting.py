"""Turns a draft into edits of a file's lines, and fits an earlier edit to the file as it is now."""

from mayday.rules.fixes.fix import Change, Draft, Edit, RestoreLines, SetMode
from mayday.rules.text.diff import hunks
from mayday.rules.text.secrets import HANDLE
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.files.tree import Tree
from mayday.tools.snapshots.entry import Entry


def parts_of(tree: Tree, path: str, entry: Entry | None, draft: Draft) -> list[Change]:
    if entry is None:
        if draft.old or draft.mode is not None:
            raise Refused(f"{path} does not exist")
        return [Edit(path=path, base=None, start=0, end=0, text=draft.new)]
    if draft.mode is not None:
        return [SetMode(path=path, base=entry.digest, base_mode=entry.mode, mode=draft.mode)]
    return list(_edits(tree, path, entry, draft))


def _edits(tree: Tree, path: str, entry: Entry, draft: Draft) -> list[Edit]:
    """Returns one edit for each stretch that really changes, so that the fix can be cut down."""
    lines = [tree.shown(path, line) + "\n" for line in tree.text_of(path, entry).lines]
    whole, old = "".join(lines), draft.old.replace("\r\n", "\n")
    at = _place(whole, old, draft.line, path) if old else len("".join(lines[: draft.line and draft.line - 1]))
    new = draft.new.replace("\r\n", "\n")
    new = whole[:at] + (new if old or new.endswith("\n") else f"{new}\n") + whole[at + len(old) :]
    after = [f"{line}\n" for line in new.removesuffix("\n").split("\n")] if new else []
    found = hunks([line.encode() for line in lines], [line.encode(errors="replace") for line in after])
    if not found:
        raise Refused(f"the new text for {path} is the same as the old")
    return [Edit(path=path, base=entry.digest, start=a, end=b, text="".join(after[c:d])) for a, b, c, d in found]


def _inside_handle(whole: str, start: int, end: int) -> bool:
    """Returns whether the span cuts into a handle. An edit to a piece of a handle would overwrite the secret."""
    handle = HANDLE.match(whole, max(whole.rfind("[", max(start - 100, 0), start + 1), 0))
    return handle is not None and end <= handle.end() and handle.span() != (start, end)


def _place(whole: str, old: str, line: int | None, path: str) -> int:
    places: list[int] = []
    at = whole.find(old)
    while at >= 0 and len(places) < 5000:
        if not _inside_handle(whole, at, at + len(old)):
            places.append(at)
        at = whole.find(old, at + 1)
    if len(places) > 1 and line:
        start = len("".join(f"{text}\n" for text in whole.split("\n")[: line - 1]))
        places = [at for at in places if start <= at <= whole.find("\n", start)][:1] or places
    if len(places) != 1:
        how = "is not in" if not places else f"stands {len(places)} times (give its line) in"
        raise Refused(f"the old text {how} {path}")
    return places[0]


def rebased(tree: Tree, part: Change, entry: Entry | None) -> Change:
    if entry is None or part.base is None or entry.digest == part.base:
        return part
    if isinstance(part, SetMode):
        return part.model_copy(update={"base": entry.digest})
    if not isinstance(part, Edit | RestoreLines):
        return part
    then = tree.text_of(part.path, entry._replace(digest=part.base)).lines
    shift = 0
    for hunk in hunks(then, tree.text_of(part.path, entry).lines):
        # Where the fix only added lines, a change that touches the spot may have brought them back already.
        margin = part.start == part.end
        if hunk.start < part.end + margin and hunk.end > part.start - margin:
            raise Refused(f"{part.path} no longer has the lines that this fix replaced")
        if hunk.end <= part.start:
            shift = hunk.source_end - hunk.end
    return part.model_copy(update={"base": entry.digest, "start": part.start + shift, "end": part.end + shift})
