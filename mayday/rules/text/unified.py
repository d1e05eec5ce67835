"""Unified diffs, in the form that `git apply` takes."""

from mayday.rules.text.diff import Hunk, Lines, hunks


def unified(a: Lines, b: Lines, context: int = 3) -> list[bytes]:
    """Returns the hunks of a unified diff, with no file header."""
    groups: list[list[Hunk]] = []
    for hunk in hunks(a, b):
        if groups and hunk.start - groups[-1][-1].end <= 2 * context:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    out = []
    for group in groups:
        lead, trail = min(context, group[0].start), min(context, len(a) - group[-1].end)
        at, end = group[0].start - lead, group[-1].end + trail
        source = _span(group[0].source_start - lead, group[-1].source_end + trail)
        out.append(f"@@ -{_span(at, end)} +{source} @@\n".encode())
        for hunk in group:
            out += _marked(b" ", a[at : hunk.start]) + _marked(b"-", a[hunk.start : hunk.end])
            out += _marked(b"+", b[hunk.source_start : hunk.source_end])
            at = hunk.end
        out += _marked(b" ", a[at:end])
    return out


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: bytes, lines: Lines) -> list[bytes]:
    return [mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n") for line in lines]


def file_names(path: str, existed: bool, exists: bool) -> str:
    """The `---` and `+++` lines. A tab ends a name that has a space in it."""
    tab = "\t" if " " in path else ""
    old, new = f"a/{path}{tab}" if existed else "/dev/null", f"b/{path}{tab}" if exists else "/dev/null"
    return f"--- {old}\n+++ {new}\n"
