"""Making a fix that applies to the files as they are now: from an investigator's drafts, or from an earlier fix."""

import os
from collections.abc import Callable

from mayday.rules.fixes.fix import ROW, Change, Draft, Edit, Fix, Part, RestoreLines, RunAction, SetMode, SetRow
from mayday.rules.text.diff import hunks
from mayday.rules.text.secrets import HANDLE
from mayday.tools.api.messages import Drafted
from mayday.tools.planning import render
from mayday.tools.planning.plan import Refused, guard, plan, text_of
from mayday.tools.resources.files.tree import Entry, Snapshot
from mayday.tools.site import Site

LONGEST_TEXT = 20_000
MOST_DRAFTS = 20


def _checked(site: Site, make: Callable[[Snapshot], list[Part]]) -> Drafted:
    now, _ = site.tracker.look()
    try:
        fix = Fix(parts=tuple(make(now)))
        plan(site, fix, now)
    except (Refused, LookupError) as error:
        return Drafted(problem=site.vault.redact(str(error)))
    return Drafted(fix=fix)


def draft_fix(site: Site, drafts: list[Draft]) -> Drafted:
    """Turns drafts into a fix, or says why they do not apply."""
    if not 0 < len(drafts) <= MOST_DRAFTS:
        return Drafted(problem=f"a fix has 1 to {MOST_DRAFTS} parts")
    return _checked(site, lambda now: [part for draft in drafts for part in _parts(site, draft, now)])


def real_path(site: Site, path: str) -> str:
    """The watched file that a name stands for, through links and from an absolute path too."""
    if "\0" in path or not (inside := site.scope.inside(os.path.realpath(site.root / path))):
        raise Refused(f"{path!r} is outside the service's root")
    return inside


def _parts(site: Site, draft: Draft, now: Snapshot) -> list[Part]:
    if len(draft.old) + len(draft.new) > LONGEST_TEXT:
        raise Refused(f"a part holds at most {LONGEST_TEXT:,} characters")
    if sum(target is not None for target in (draft.path, draft.row, draft.action)) != 1:
        raise Refused("a part names exactly one of path, row and action")
    if draft.action is not None:
        return [RunAction(name=draft.action)]
    path = ROW + draft.row.removeprefix(ROW) if draft.row is not None else real_path(site, draft.path or "")
    guard(site, path)
    entry = now.get(path)
    if draft.row is not None:
        return [SetRow(path=path, base=entry and entry.digest, value=draft.new)]
    if entry is None:
        if draft.old or draft.mode is not None:
            raise Refused(f"{path} does not exist")
        return [Edit(path=path, base=None, start=0, end=0, text=draft.new)]
    if draft.mode is not None:
        return [SetMode(path=path, base=entry.digest, base_mode=entry.mode, mode=draft.mode)]
    return list(_edits(site, path, entry, draft))


def _edits(site: Site, path: str, entry: Entry, draft: Draft) -> list[Edit]:
    """One part for each stretch that really changes, so that the fix can be cut down."""
    lines = [render.shown(site, path, line) + "\n" for line in text_of(site, path, entry).lines]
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
    """A handle's characters are not the file's. An edit to a piece of it would be written over the secret."""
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


def rebase_fix(site: Site, fix: Fix) -> Drafted:
    """An earlier fix, if the very lines that it replaced are there again."""
    return _checked(site, lambda now: [p if isinstance(p, RunAction) else _rebased(site, p, now) for p in fix.parts])


def _rebased(site: Site, part: Change, now: Snapshot) -> Change:
    entry = now.get(part.path)
    if entry is None or part.base is None or entry.digest == part.base:
        return part
    if isinstance(part, SetMode):
        return part.model_copy(update={"base": entry.digest})
    if not isinstance(part, Edit | RestoreLines):
        return part
    then = text_of(site, part.path, entry._replace(digest=part.base)).lines
    shift = 0
    for hunk in hunks(then, text_of(site, part.path, entry).lines):
        # Where the fix only added lines, a change that touches the spot may have brought them back already.
        margin = part.start == part.end
        if hunk.start < part.end + margin and hunk.end > part.start - margin:
            raise Refused(f"{part.path} no longer has the lines that this fix replaced")
        if hunk.end <= part.start:
            shift = hunk.source_end - hunk.end
    return part.model_copy(update={"base": entry.digest, "start": part.start + shift, "end": part.end + shift})
