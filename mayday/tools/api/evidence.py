"""What the read-only tools return. Every text is redacted, and every list is bounded."""

from mayday.rules.diagnosis.actions import ActionInfo
from mayday.rules.fixes.difference import Difference
from mayday.rules.value import Value


class LogEntry(Value):
    source: str
    text: str
    count: int = 1


class LogEntries(Value):
    entries: tuple[LogEntry, ...]


class LogInfo(Value):
    name: str
    size: int | None = None  # in bytes; None for a command
    seconds_since_written: int | None = None


class LogExcerpt(Value):
    logs: tuple[LogInfo, ...] = ()  # listed only if no log was chosen, and no words were given or found
    order: str = ""
    entries: tuple[LogEntry, ...]


class FileInfo(Value):
    path: str
    area: str
    mode: int
    link: str | None = None  # where it leads


class CheckInfo(Value):
    name: str
    target: str
    contains: str | None = None


class ServiceInfo(Value):
    root: str
    files: tuple[FileInfo, ...]
    more_files: int
    checks: tuple[CheckInfo, ...]
    actions: tuple[ActionInfo, ...]
    reloads: bool
    generations: int


class Excerpt(Value):
    path: str
    first_line: int
    lines: tuple[str, ...]
    total_lines: int


class Hit(Value):
    path: str
    line: int
    text: str
    label: str = ""  # what people call a resource that is not a file


class Hits(Value):
    hits: tuple[Hit, ...]
    more: bool = False


class Passage(Value):
    path: str
    heading: str
    text: str


class Passages(Value):
    passages: tuple[Passage, ...]


class Samples(Value):
    samples: dict[str, float]
    more: bool = False


class Rows(Value):
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    total: int


class Differences(Value):
    generations: int  # the healthy generations that differ from what is there now
    baseline: bool = True  # False if there is no healthy generation at all, so that nothing can be compared
    differences: tuple[Difference, ...] = ()
    more: bool = False


class Name(Value):
    name: str
    uses: tuple[Hit, ...] = ()  # the first few lines that use it, comments aside
    mentioned: bool = False  # in a comment or a runbook
    is_file: bool = False  # a file or folder has this name, with or without its extension


class Spelling(Name):
    near: tuple[Name, ...] = ()


class Spellings(Value):
    names: tuple[Spelling, ...] = ()
    strays: tuple[Spelling, ...] = ()
