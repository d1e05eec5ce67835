"""Reading the ends of a service's logs. However large a log is, only its tail is read."""

import glob
import os
import stat
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from mayday.config import Service
from mayday.config.service import LogCommand
from mayday.rules.diagnosis.categories import error_shape
from mayday.rules.text.encoding import decode
from mayday.rules.value import clip
from mayday.tools import commands, unreadable
from mayday.tools.monitor import log_entries
from mayday.tools.secrecy.vault import Vault

TAIL_BYTES = 256 << 10
MOST_LOGS = 20
ENTRY_CHARS = 1500
ANCHOR_LINES = 200
LINE_PATIENCE = 5
_NO_LINES = ("", "-- No entries --")  # what grep and journalctl print as they exit 1 for want of a match
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class Marks:
    """Where the logs ended at one moment."""

    sizes: dict[int, int] = field(default_factory=dict)  # by inode, which a rotation keeps
    last_lines: dict[str, str] = field(default_factory=dict)  # by command


class Logs:
    def __init__(self, service: Service, vault: Vault) -> None:
        self._service, self._vault = service, vault
        self._matched_at: dict[str, float] = {}
        self._patterns = [source for source in service.logs if isinstance(source, str)]
        self._read_before: list[str] = []
        self.inodes: dict[str, int] = {}  # of each log file, as of the last marks

    def _files(self, only: Collection[str] = (), most: int | None = MOST_LOGS) -> list[tuple[str, os.stat_result]]:
        root = self._service.root
        names = {name for pattern in self._patterns for name in glob.glob(pattern, root_dir=root, recursive=True)}
        found = {}
        for name in sorted(names) + sorted(f"{name}.1" for name in names):
            try:
                info = os.stat(root / name)
            except OSError:
                continue
            if stat.S_ISREG(info.st_mode) and not name.endswith(_COMPRESSED) and (not only or name in only):
                found[name] = info
        return sorted(found.items(), key=lambda pair: -pair[1].st_mtime)[:most]

    def _outputs(self) -> Iterator[tuple[str, str, str | None]]:
        """Each command's name, its output, and why it failed."""
        for source in self._service.logs:
            if isinstance(source, LogCommand):
                done = commands.run(source.command, self._service.root, 10)
                found_nothing = done.status == 1 and done.output.strip() in _NO_LINES
                yield " ".join(source.command), done.output, None if found_nothing else done.failure

    def marks(self, with_commands: bool = False) -> Marks:
        """Commands are left out by default, as running them at every patrol would cost too much."""
        outputs = {name: _anchor(text) for name, text, _ in self._outputs()} if with_commands else {}
        files = self._files()
        self.inodes = {name: info.st_ino for name, info in files}
        return Marks({info.st_ino: info.st_size for _, info in files}, outputs)

    def _tails(
        self, since: Marks, reached: Marks | None = None, only: Collection[str] = (), unread: list[str] | None = None
    ) -> Iterator[tuple[str, str]]:
        """Each log's name and new text, the most lately written first. `reached` is filled in, for the next look.

        With `unread`, a log that cannot be read is named there, and a failed command's output is not taken for a log.
        """
        reached = reached or Marks()
        files = dict(self._files(only))
        if unread is not None:
            hidden = unreadable.hidden(self._service.root, self._patterns, self._read_before)
            unread += [f"{name}: {error.strerror}" for name, error in hidden.items()]
            self._read_before = [*files, *(name for name in self._read_before if name in hidden)]
            if hidden:  # otherwise their old lines would count as new once they can be read
                reached.sizes.update(since.sizes)
        for name, info in files.items():
            mark = _mark(name, files, since)
            start = max(mark, info.st_size - TAIL_BYTES)
            reached.sizes[info.st_ino] = mark
            try:
                with open(self._service.root / name, "rb") as file:
                    file.seek(start)
                    data = file.read(info.st_size - start)
            except OSError as error:
                if unread is not None and not isinstance(error, FileNotFoundError):
                    unread.append(f"{name}: {error.strerror}")
                continue
            reached.sizes[info.st_ino] = start + len(data)
            if time.time() - info.st_mtime < LINE_PATIENCE:  # its last line may be only half written
                reached.sizes[info.st_ino] = start + data.rfind(b"\n") + 1
            if start > mark:  # the first line is a part of one, unless it follows the hole that a truncation left
                data = data.lstrip(b"\0") if data.startswith(b"\0\0") else data.partition(b"\n")[2]
            yield name, "\n".join(map(decode, data.split(b"\n")))
        for name, text, failure in self._outputs():
            if failure and unread is not None:
                unread.append(f"`{name}`: {failure}")
                reached.last_lines[name] = since.last_lines.get(name, "")
                continue
            reached.last_lines[name] = _anchor(text)
            yield self._vault.redact(name), log_entries.unstamped(_after(since.last_lines.get(name, ""), text))

    def _shown(self, entry: str) -> str:
        return clip(self._vault.redact(log_entries.shortened(entry, str(self._service.root.resolve()))), ENTRY_CHARS)

    def listed(self) -> dict[str, os.stat_result | None]:
        """Each log by its name, the most lately written first. A command has no size and no time."""
        sources = (" ".join(each.command) for each in self._service.logs if isinstance(each, LogCommand))
        return {**dict(self._files(most=None)), **dict.fromkeys(map(self._vault.redact, sources))}

    def search(self, words: str, limit: int, only: Collection[str] = ()) -> list[tuple[str, str]]:
        """The newest entries that hold every word. They are matched after redaction, so a search reveals no secret."""
        wanted = words.lower().split()
        found = []
        for name, text in self._tails(Marks(), only=only):
            if only and name not in only:
                continue
            raw = (entry for entry in reversed(log_entries.entries(text)) if all(w in entry.lower() for w in wanted))
            hits = (entry for entry in raw if all(word in self._vault.redact(entry).lower() for word in wanted))
            found += [(place, name, self._shown(entry)) for place, entry in zip(range(limit), hits, strict=False)]
        return [(name, entry) for _, name, entry in sorted(found, key=lambda hit: hit[0])[:limit]]

    def errors(self, since: Marks, limit: int) -> list[tuple[str, str, int]]:
        """Each kind of error once, with its log and its count. The logs take turns, newest entry first."""
        found = []
        for name, text in self._tails(since):
            kinds: dict[str, list[str]] = {}
            for entry in filter(log_entries.is_error, reversed(log_entries.entries(text))):
                kinds.setdefault(error_shape(entry), []).append(entry)
            found += [(place, name, alike) for place, alike in enumerate(list(kinds.values())[:limit])]
        found.sort(key=lambda each: each[0])
        return [(name, self._shown(alike[0]), len(alike)) for _, name, alike in found[:limit]]

    def gained(self, since: Marks) -> tuple[list[str], Marks, str]:
        """The new text of each log, with its secrets; the marks for the next look; and what could not be read."""
        reached, unread = Marks(), list[str]()
        texts = [text for _, text in self._tails(since, reached, unread=unread)]
        return texts, reached, f"Mayday cannot read the log {unread[0]}" if unread else ""

    def note_match(self, key: str, at: float) -> None:
        self._matched_at[key] = at

    def matched_at(self, key: str) -> float:
        """When a check last read of a failure. The key is a log check's pattern, or an error_rate check's name."""
        return self._matched_at.get(key, 0)


def _mark(name: str, files: dict[str, os.stat_result], since: Marks) -> int:
    """How much of a file is old. A rotation that copies and truncates moves the old text to a new inode."""
    info = files[name]
    if info.st_ino not in since.sizes:
        original = files.get(name.removesuffix(".1"), info)
        return min(since.sizes.get(original.st_ino, 0), info.st_size)
    mark, copy = since.sizes[info.st_ino], files.get(f"{name}.1")
    truncated = copy is not None and copy.st_ino not in since.sizes and copy.st_mtime_ns < info.st_mtime_ns
    return 0 if truncated or mark > info.st_size else mark


def _anchor(output: str) -> str:
    return "".join(output.splitlines(keepends=True)[-ANCHOR_LINES:])


def _after(anchor: str, output: str) -> str:
    """What a command has printed since its output ended with `anchor`, whose first lines may have scrolled away."""
    if output.endswith(anchor) and len(anchor.splitlines()) == ANCHOR_LINES:
        return ""
    if anchor in output:
        return output[output.index(anchor) + len(anchor) :]
    lines = anchor.splitlines(keepends=True)
    ends = ("".join(lines[at:]) for at in range(1, len(lines)))
    return output.removeprefix(next(filter(output.startswith, ends), ""))
