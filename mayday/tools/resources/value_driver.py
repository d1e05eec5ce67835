"""The base driver for resources that are a single value, which is replaced whole."""

from abc import abstractmethod

from mayday.rules.text.encoding import decode
from mayday.rules.text.unified import file_names, unified
from mayday.tools.resources.driver import Driver
from mayday.tools.resources.errors import WriteConflict
from mayday.tools.snapshots.entry import Entry, same
from mayday.tools.snapshots.history import Write


class ValueDriver(Driver):
    """A subclass needs only `scan`, `area`, `place` and `swap`."""

    @abstractmethod
    def swap(self, place: str, path: str, expected: Entry | None, new: Entry | None) -> Entry | None:
        """In one step, writes `new` if the resource holds `expected`. Returns what it held."""

    def text(self, entry: Entry) -> str:
        return decode(self.context.blobs.get(entry.digest))

    def shown(self, path: str, entry: Entry | None) -> list[str]:
        key = self.key(path)
        return f"{key} = {self.context.vault.redact_value(key, self.text(entry))}".split("\n") if entry else []

    def diff(self, write: Write) -> str:
        old, new = ([f"{line}\n".encode() for line in self.shown(write.path, e)] for e in (write.before, write.after))
        return file_names(write.path, bool(write.before), bool(write.after)) + "".join(map(decode, unified(old, new)))

    def put(self, write: Write) -> None:
        if not same(self.swap(write.place, write.path, write.before, write.after), write.before):
            raise WriteConflict.at(write.path)

    def take_back(self, write: Write, interrupted: bool) -> bool:
        held = self.swap(write.place or self.place, write.path, write.after, write.before)
        return not same(held, write.after) and not same(held, write.before)

    def still_stands(self, write: Write, held: Entry | None) -> bool:
        return same(held, write.after)
