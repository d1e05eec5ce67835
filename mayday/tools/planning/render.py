"""The diff that people read, and the patch that `git apply` takes."""

import base64
import shlex

from mayday.rules.fixes.fix import ROW, Fix
from mayday.rules.text.diff import split_lines
from mayday.rules.text.encoding import Text, decode
from mayday.rules.text.unified import unified
from mayday.tools.resources.files.tree import Entry
from mayday.tools.resources.rows.values import as_text
from mayday.tools.site import Site
from mayday.tools.snapshots.history import Write

DIFF_CHARS = 300_000


def shown_lines(site: Site, path: str, entry: Entry | None) -> list[str] | None:
    """With handles for secrets. None for what is not text."""
    if entry is None:
        return []
    if entry.kind == "opaque":
        return None
    data = site.blobs.get(entry.digest)
    if entry.kind == "row":
        key = path.removeprefix(ROW)
        return f"{key} = {site.vault.redact_value(key, as_text(data))}".split("\n")
    text = Text.of(data)
    return None if text is None else [shown(site, path, line) for line in text.lines]


def shown(site: Site, path: str, line: bytes) -> str:
    return site.vault.redact(decode(line).rstrip("\r\n"), site.origin(path))


def _git_mode(entry: Entry) -> str:
    return "120000" if entry.kind == "link" else f"10{entry.mode:04o}"


def _header(write: Write) -> list[str]:
    path, before, after = write.path, write.before, write.after
    lines = [] if path.startswith(ROW) else [f"diff --git a/{path} b/{path}"]
    if lines and before and after and _git_mode(before) != _git_mode(after):
        lines += [f"old mode {_git_mode(before)}", f"new mode {_git_mode(after)}"]
    elif lines and (only := before or after) and not (before and after):
        lines.append(f"{'deleted' if before else 'new'} file mode {_git_mode(only)}")
    if (before and before.digest) != (after and after.digest):
        tab = "\t" if " " in path else ""
        lines += [
            f"--- a/{path}{tab}" if before else "--- /dev/null",
            f"+++ b/{path}{tab}" if after else "+++ /dev/null",
        ]
    return [f"{line}\n" for line in lines]


def _body(site: Site, write: Write) -> list[str]:
    before, after = write.before, write.after
    if before and after and before.digest == after.digest:
        return []
    if write.path.startswith(ROW):
        old_row, new_row = (
            [f"{line}\n".encode() for line in shown_lines(site, write.path, e) or []] for e in (before, after)
        )
        return [decode(line) for line in unified(old_row, new_row)]
    old, new = (Text.of(site.blobs.get(entry.digest)) if entry else Text([]) for entry in (before, after))
    if old is None or new is None:
        return ["Binary files differ\n"]
    rows = (row for line in unified(old.lines, new.lines) for row in split_lines(line))
    return [f"{chr(row[0])}{shown(site, write.path, row[1:])}\n" for row in rows]


def diff(site: Site, fix: Fix, writes: list[Write]) -> str:
    out = []
    for write in writes:
        out += _header(write) + _body(site, write)
        if write.before and write.after and write.before.owner != write.after.owner:
            out.append("owner {}:{} becomes {}:{}\n".format(*write.before.owner, *write.after.owner))
    for action in filter(None, map(site.service.action_named, fix.actions)):
        out.append(f"action {action.name}: {site.vault.redact(shlex.join(action.command))}\n")
    if not fix.parts and site.service.reload:
        out.append(f"action reload: {site.vault.redact(shlex.join(site.service.reload))}\n")
    text = "".join(out)
    if len(text) > DIFF_CHARS:
        paths = ", ".join(write.path for write in writes)
        return text[:DIFF_CHARS].rpartition("\n")[0] + f"\n(The rest is too long to show. It changes: {paths})\n"
    return text


def patch(site: Site, writes: list[Write]) -> str | None:
    """Real bytes, in base64. The context is narrowed until it holds no secret; None if that is not enough."""
    out = []
    for write in (write for write in writes if not write.path.startswith(ROW)):
        out += [line.encode() for line in _header(write)]
        if write.before and write.after and write.before.digest == write.after.digest:
            continue
        old, new = (site.blobs.get(entry.digest) if entry else b"" for entry in (write.before, write.after))
        for context in (3, 2, 1):
            body = unified(split_lines(old), split_lines(new), context)
            rows = [row[1:] for line in body for row in split_lines(line)]
            if b"\0" not in old + new and all(shown(site, write.path, r) == decode(r).rstrip("\r\n") for r in rows):
                out += body
                break
        else:
            return None
    return base64.b64encode(b"".join(out)).decode() if 0 < sum(map(len, out)) <= DIFF_CHARS else None
