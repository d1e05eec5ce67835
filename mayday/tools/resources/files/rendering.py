"""A write to a file as the diff that people read, and as the patch that `git apply` takes."""

from mayday.rules.text.diff import split_lines
from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.unified import file_names, unified
from mayday.tools.resources.files.tree import Tree
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.history import Write


def _git_mode(entry: Entry) -> str:
    return "120000" if entry.kind == "link" else f"10{entry.mode:04o}"


def _changes_content(write: Write) -> bool:
    return (write.before and write.before.digest) != (write.after and write.after.digest)


def _header(write: Write) -> str:
    path, before, after = write.path, write.before, write.after
    header = f"diff --git a/{path} b/{path}\n"
    if before and after and _git_mode(before) != _git_mode(after):
        header += f"old mode {_git_mode(before)}\nnew mode {_git_mode(after)}\n"
    elif (only := before or after) and not (before and after):
        header += f"{'deleted' if before else 'new'} file mode {_git_mode(only)}\n"
    return header + file_names(path, bool(before), bool(after)) if _changes_content(write) else header


def _body(tree: Tree, write: Write) -> str:
    old, new = (Text.of(tree.blobs.get(entry.digest)) if entry else Text([]) for entry in (write.before, write.after))
    if old is None or new is None:
        return "Binary files differ\n"
    rows = (row for line in unified(old.lines, new.lines) for row in split_lines(line))
    return "".join(f"{chr(row[0])}{tree.shown(write.path, row[1:])}\n" for row in rows)


def diff(tree: Tree, write: Write) -> str:
    text = _header(write) + (_body(tree, write) if _changes_content(write) else "")
    if write.before and write.after and write.before.owner != write.after.owner:
        text += "owner {}:{} becomes {}:{}\n".format(*write.before.owner, *write.after.owner)
    return text


def patch(tree: Tree, write: Write) -> bytes | None:
    """Returns a patch with the real bytes, narrowing its context until it holds no secret.

    Returns None if that fails.
    """
    header = _header(write).encode()
    if not _changes_content(write):
        return header
    old, new = (tree.blobs.get(entry.digest) if entry else b"" for entry in (write.before, write.after))
    for context in () if b"\0" in old + new else (3, 2, 1):
        body = unified(split_lines(old), split_lines(new), context)
        rows = [row[1:] for line in body for row in split_lines(line)]
        if all(tree.shown(write.path, row) == decode(row).rstrip("\r\n") for row in rows):
            return header + b"".join(body)
    return None
