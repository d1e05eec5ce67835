"""Works out the content and mode that a fix's parts would leave in one file."""

import os
import stat
from collections import Counter
from collections.abc import Sequence

from mayday.rules.fixes.fix import Change, Edit, Restore, RestoreLines, SetMode
from mayday.rules.text.diff import Lines, splice
from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.secrets import HANDLE
from mayday.tools.resources.errors import Refused, Stale
from mayday.tools.resources.files.tree import LARGEST_FILE, Tree
from mayday.tools.snapshots.entry import Entry


def edited(
    tree: Tree, path: str, before: Entry | None, restored: Entry | None, parts: Sequence[Change]
) -> Entry | None:
    """`restored` is the file after the part that replaces it whole, if there is such a part."""
    if not all(isinstance(part, Edit | RestoreLines | Restore | SetMode) for part in parts):
        raise Refused(f"{path} is not that kind of thing")
    lines = [part for part in parts if isinstance(part, Edit | RestoreLines)]
    replaced = any(isinstance(part, Restore) for part in parts)
    if lines and replaced:
        raise Refused(f"two parts both replace {path}")
    if before and before.kind == "opaque" and (lines or replaced):
        raise Refused(f"{path} is unreadable, or larger than {LARGEST_FILE >> 20} MiB")
    after = restored
    if lines:
        text = tree.text_of(path, before)
        data = text.saved(splice(text.lines, [(p.start, p.end, new_lines(tree, p, text)) for p in lines]))
        _refuse_copied_secrets(tree, path, text, lines)
        if len(data) > LARGEST_FILE:
            raise Refused(f"{path} would be larger than {LARGEST_FILE >> 20} MiB")
        after = (before or _new_file(tree, path))._replace(digest=tree.blobs.put(data))
    for part in parts:
        if isinstance(part, SetMode):
            after = _with_mode(tree, part, after)
    return after


def _refuse_copied_secrets(tree: Tree, path: str, text: Text, parts: list[Edit | RestoreLines]) -> None:
    """Refuses edits that copy a secret.

    A second line with the same key could be anywhere in the file, even in a text that the service shows.
    """
    written = Counter(handle for part in parts if isinstance(part, Edit) for handle in HANDLE.findall(part.text))
    if not written:
        return

    def handles(lines: Lines) -> Counter[str]:
        return Counter(HANDLE.findall(tree.vault.redact("".join(map(decode, lines)), tree.origin(path))))

    gained = written - handles([line for part in parts for line in text.lines[part.start : part.end]])
    if gained:
        most = now = handles(text.lines)
        for old in tree.context.generations.versions(path):
            if old.kind == "file" and (version := Text.of(tree.blobs.get(old.digest))):
                most = most | handles(version.lines)
        if copied := [handle for handle in gained if now[handle] + gained[handle] > max(1, most[handle])]:
            raise Refused(f"{copied[0]} can be put back, but not copied")


def _new_file(tree: Tree, path: str) -> Entry:
    """Gives a new file the mode and owner of its last healthy version, since that mode may protect a secret.

    If there is no such version, the file gets mode 644, and its folder's owner when Mayday runs as root.
    """
    if known := [entry for entry in tree.context.generations.versions(path) if entry.kind == "file"]:
        return known[0]
    folder = next(parent for parent in (tree.root / path).parents if parent.exists()).stat()
    if not stat.S_ISDIR(folder.st_mode):
        raise Refused(f"{path} lies below a file")
    return Entry("", 0o644, (folder.st_uid, folder.st_gid) if os.geteuid() == 0 else (os.geteuid(), os.getegid()))


def _with_mode(tree: Tree, part: SetMode, entry: Entry | None) -> Entry:
    if entry is None or entry.kind == "link":
        raise Refused(f"{part.path} has no mode")
    if entry.mode != part.base_mode:
        raise Stale(f"the mode of {part.path} has changed since this fix was made")
    healthy = tree.context.generations.versions(part.path)
    if not 0 <= part.mode <= 0o777 and all(part.mode != old.mode for old in healthy):
        raise Refused("a new mode lies between 000 and 777")
    if part.owner and all(part.owner != old.owner for old in [entry, *healthy]):
        raise Refused(f"no healthy generation of {part.path} had that owner")
    return entry._replace(mode=part.mode, owner=part.owner or entry.owner)


def new_lines(tree: Tree, part: Edit | RestoreLines, text: Text) -> Lines:
    if isinstance(part, RestoreLines):
        source = tree.text_of(part.path, tree.context.healthy_version(part.path, part.source))
        lines = source.lines[part.source_start : part.source_end]
        if text.lines and source.newline != text.newline and part.end - part.start < len(text.lines):
            return [line.rstrip(b"\r\n") + text.newline if line.endswith(b"\n") else line for line in lines]
        return lines
    replaced = text.lines[part.start : part.end]
    real = [decode(line) for line in replaced]
    shown = [tree.vault.redact(line.rstrip("\r\n"), tree.origin(part.path)) for line in real]
    untouched = dict(zip(shown, replaced, strict=True))
    encoding, result = text.encoding, []
    for line in part.text.removesuffix("\n").split("\n") if part.text else []:
        line = line.removesuffix("\r")
        try:
            new = untouched.get(line) or tree.vault.reveal(part.path, line, real, tree.origin(part.path)).encode(
                encoding
            )
            result.append(new if new.endswith(b"\n") else new + text.newline)
        except UnicodeEncodeError:
            raise Refused(f"{part.path} is {encoding}, which cannot hold the new text") from None
    if result and replaced and not replaced[-1].endswith(b"\n"):
        result[-1] = result[-1].rstrip(b"\r\n")
    return result
