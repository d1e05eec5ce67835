"""The states in which patrols found the service healthy."""

import json
import threading
from dataclasses import dataclass
from pathlib import Path

from mayday.disk import write_durably
from mayday.errors import UsageError
from mayday.tools.snapshots.entry import Entry, Snapshot, differing

FORMAT = 1
KEPT = 30


@dataclass(frozen=True)
class Generation:
    number: int
    at: float
    entries: Snapshot
    folders: dict[str, list[int]]  # the mode, user and group of each that holds a watched file
    unread: tuple[str, ...] = ()  # paths that start with one of these could not be read, so nothing is known of them


class Generations:
    def __init__(self, home: Path) -> None:
        self._folder = home / "generations"
        self.newest_first: list[Generation] = []
        self._lock = threading.Lock()
        self.load()

    def load(self) -> None:
        shared: dict[Entry, Entry] = {}  # generations are mostly alike, and so share their entries in memory
        found = []
        for path in sorted(self._folder.glob("[0-9]*.json"), reverse=True):
            stored = json.loads(path.read_bytes())
            if stored["format"] > FORMAT:
                raise UsageError(f"{path} has format {stored['format']}, from a newer Mayday")
            entries = {name: Entry(e[0], e[1], tuple(e[2]), *e[3:]) for name, e in stored["entries"].items()}
            entries = {name: shared.setdefault(entry, entry) for name, entry in entries.items()}
            found.append(
                Generation(
                    int(path.stem), stored["at"], entries, stored.get("folders", {}), tuple(stored.get("unread", ()))
                )
            )
        self.newest_first = found

    def record(self, entries: Snapshot, folders: dict[str, list[int]], unread: tuple[str, ...], at: float) -> None:
        with self._lock:
            self._record(entries, folders, unread, at)

    def _record(self, entries: Snapshot, folders: dict[str, list[int]], unread: tuple[str, ...], at: float) -> None:
        number = self.newest_first[0].number + 1 if self.newest_first else 1
        stored = {"format": FORMAT, "at": at, "entries": entries, "folders": folders, "unread": unread}
        self._folder.mkdir(mode=0o700, exist_ok=True)
        write_durably(self._path(number), json.dumps(stored).encode())
        # A state that comes back takes the place of its older self, and so pushes no other out.
        others = [old for old in self.newest_first if differing(old.entries, entries)][: KEPT - 1]
        for number_gone in {old.number for old in self.newest_first} - {old.number for old in others}:
            self._path(number_gone).unlink(missing_ok=True)
        self.newest_first = [Generation(number, at, entries, folders, unread), *others]

    def versions(self, path: str) -> list[Entry]:
        return list(dict.fromkeys(old.entries[path] for old in self.newest_first if path in old.entries))

    def folder(self, path: str) -> Entry | None:
        known = next((old.folders[path] for old in self.newest_first if path in old.folders), None)
        return Entry("", known[0], (known[1], known[2]), "folder") if known else None

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:012}.json"
