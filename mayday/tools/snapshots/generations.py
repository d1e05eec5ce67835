"""The states in which patrols found the service healthy."""

import json
from dataclasses import dataclass
from pathlib import Path

from mayday.disk import write_durably
from mayday.errors import UsageError
from mayday.tools.resources.files.tree import Entry, Snapshot

FORMAT = 1
KEPT = 30


@dataclass(frozen=True)
class Generation:
    number: int
    at: float
    entries: Snapshot
    folders: dict[str, list[int]]  # the mode, user and group of each that holds a watched file


def same(one: Entry | None, other: Entry | None) -> bool:
    """A row's other columns, such as the time of its last change, do not count."""
    return one is other or (one is not None and other is not None and one[:4] == other[:4])


def differing(one: Snapshot, other: Snapshot) -> list[str]:
    if one == other:
        return []
    return sorted(path for path in one.keys() | other.keys() if not same(one.get(path), other.get(path)))


class Generations:
    def __init__(self, home: Path) -> None:
        self._folder = home / "generations"
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self.newest_first: list[Generation] = []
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
            found.append(Generation(int(path.stem), stored["at"], entries, stored.get("folders", {})))
        self.newest_first = found

    def record(self, entries: Snapshot, folders: dict[str, list[int]], at: float) -> None:
        number = self.newest_first[0].number + 1 if self.newest_first else 1
        stored = {"format": FORMAT, "at": at, "entries": entries, "folders": folders}
        write_durably(self._path(number), json.dumps(stored).encode())
        # A state that comes back takes the place of its older self, and so pushes no other out.
        others = [old for old in self.newest_first if differing(old.entries, entries)][: KEPT - 1]
        for number_gone in {old.number for old in self.newest_first} - {old.number for old in others}:
            self._path(number_gone).unlink(missing_ok=True)
        self.newest_first = [Generation(number, at, entries, folders), *others]

    def versions(self, path: str) -> list[Entry]:
        return list(dict.fromkeys(old.entries[path] for old in self.newest_first if path in old.entries))

    def folder(self, path: str) -> Entry | None:
        known = next((old.folders[path] for old in self.newest_first if path in old.folders), None)
        return Entry("", known[0], (known[1], known[2]), "folder") if known else None

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:012}.json"
