"""A unified diff, as rows to colour. No changed line is left out or shortened."""

import re
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from mayday.tools.resources import kinds

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_KINDS = {"+": "added", "-": "removed", " ": "same"}
_REMEDY = "remedy: "
_UNDOABLE = {"Mayday can undo this.": True, "This cannot be undone.": False}
_OTHERS = "Its other files"
_UNWATCHED = re.compile(r"The service will run |\d+ more files differ")  # a rollback lists these after its diffs


@dataclass
class Row:
    kind: str  # added, removed, same, gap or remark
    text: str
    number: int | None = None
    changed: tuple[int, int] = (0, 0)  # the part of the text that differs from its counterpart's


@dataclass
class File:
    name: str
    rows: list[Row] = field(default_factory=list)
    is_remedy: bool = False  # its name is then its title, and its rows are what it touches
    undoable: bool | None = None  # only a remedy says

    @property
    def label(self) -> str:
        return self.name if self.is_remedy else kinds.label(self.name)

    @property
    def is_outside(self) -> bool:
        return self.name.startswith("/")

    def count(self, kind: str) -> int:
        return sum(row.kind == kind for row in self.rows)


def _visible(text: str) -> str:
    """A character that hides or reorders text must not do so in what a person approves."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\t" else f"<U+{ord(char):04X}>" for char in text)


def _names_another(header: str, file: File) -> bool:
    """Only a file has a `diff --git` line, so any other resource may follow one that showed no content."""
    return header.startswith("--- a/") and header[6:].rstrip("\t") != file.name


def parse(diff: str) -> list[File]:
    files: list[File] = []
    old = new = old_left = new_left = 0
    named = False  # by a `diff --git` line, whose `---` line is still to come
    for line in map(_visible, str(diff).removesuffix("\n").split("\n") if diff else []):
        # Counting a hunk's lines tells a removed "-- comment" from the next file's header.
        if (old_left > 0 or new_left > 0) and (kind := _KINDS.get(line[:1])):
            files[-1].rows.append(Row(kind, line[1:], old if kind == "removed" else new))
            in_old, in_new = kind != "added", kind != "removed"
            old, old_left, new, new_left = old + in_old, old_left - in_old, new + in_new, new_left - in_new
        elif line.startswith("diff --git a/"):
            both = line.removeprefix("diff --git a/")
            files.append(File(both[: (len(both) - len(" b/")) // 2]))
            named = True
        elif line.startswith(("--- a/", "--- /dev/null")):
            if not named or files[-1].count("gap") or _names_another(line, files[-1]):
                files.append(File(line[6:].rstrip("\t") if line.startswith("--- a/") else ""))
            named = False
        elif files and line.startswith(("+++ b/", "+++ /dev/null")):
            name = line[6:].rstrip("\t") if line.startswith("+++ b/") else files[-1].name
            if files[-1].name not in (name, ""):
                files.append(File(name))
            files[-1].name = name
        elif files and (hunk := _HUNK.match(line)):
            old, old_left, new, new_left = (int(number or 1) for number in hunk.groups())
            files[-1].rows.append(Row("gap", line))
        elif line.startswith(_REMEDY):
            files.append(File(line.removeprefix(_REMEDY), is_remedy=True))
        elif files and files[-1].is_remedy and line.startswith("  "):
            _add_to_remedy(files[-1], line[2:])
        elif files and _UNWATCHED.match(line) and files[-1].name != _OTHERS:
            files.append(File(_OTHERS, [Row("remark", line)]))
        elif line.startswith("action "):
            name, _, command = line.partition(": ")
            files.append(File(name, [Row("remark", command)]))
        else:
            files = files or [File("")]
            files[-1].rows.append(Row("remark", line))
    for file in files:
        _mark_changes(file.rows)
    return files


def _add_to_remedy(remedy: File, line: str) -> None:
    if line in _UNDOABLE:
        remedy.undoable = _UNDOABLE[line]
    elif line.startswith(("-", "+")) and not line.startswith(("--- /", "+++ /")):
        remedy.rows.append(Row(_KINDS[line[0]], line[1:].removeprefix(" ")))
    else:
        remedy.rows.append(Row("remark", line))


def _common(old: list[str], new: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False))]


def _mark_changes(rows: list[Row]) -> None:
    """Where one line replaces one line, marks the words between their common beginning and end."""
    kinds = ["", *(row.kind for row in rows), ""]
    for place, (before, after) in enumerate(pairwise(rows)):
        alone = kinds[place] != "removed" and kinds[place + 3] != "added"
        if (before.kind, after.kind) == ("removed", "added") and alone:
            old, new = (re.findall(r"\w+|\W", row.text) for row in (before, after))
            head = _common(old, new)
            tail = _common(old[len(head) :][::-1], new[len(head) :][::-1])
            for row in (before, after) if head or tail else ():
                row.changed = (len("".join(head)), len(row.text) - len("".join(tail)))
