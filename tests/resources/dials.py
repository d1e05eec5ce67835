"""A toy third kind of resource, whole in this one file: the dials of a panel, which are kept in one JSON file."""

import json
from pathlib import Path

from mayday.disk import write_durably
from mayday.tools.resources.value_driver import ValueDriver
from mayday.tools.snapshots.entry import Entry, same
from mayday.tools.snapshots.tracker import Scan


class Dials(ValueDriver):
    name, prefix, noun, needs_reload = "dials", "dial:", "dial", False

    @property
    def place(self):
        return str(self.context.service.root / "panel.json")

    def area(self, path):
        return "config"

    def _entry(self, value):
        return None if value is None else Entry(self.context.blobs.put(value.encode()), kind="dial")

    def scan(self):
        try:
            panel = json.loads(Path(self.place).read_bytes())
        except FileNotFoundError:
            return Scan()
        except OSError as error:
            return Scan(unread=(self.prefix,), problem=f"the panel cannot be read: {error.strerror}")
        return Scan({self.prefix + key: self._entry(value) for key, value in panel.items()})

    def swap(self, place, path, expected, new):
        panel = json.loads(Path(place).read_bytes())
        held = self._entry(panel.pop(self.key(path), None))
        if same(held, expected):
            write_durably(Path(place), json.dumps(panel | ({self.key(path): self.text(new)} if new else {})).encode())
        return held
