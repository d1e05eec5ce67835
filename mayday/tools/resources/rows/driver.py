"""A row of the settings table has the path `row:KEY`. Stored fixes and mayday.toml's `ignore` hold that form."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from mayday.config.service import Database as DatabaseSettings
from mayday.rules.approval.gate import Area, PartFacts
from mayday.rules.approval.novelty import novelties
from mayday.rules.approval.small_repairs import is_small_repair
from mayday.rules.fixes.fix import Change, Draft, SetRow
from mayday.rules.value import Value
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.rows.values import DatabaseError, as_text, pack, unpack
from mayday.tools.resources.value_driver import ValueDriver
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.tracker import Scan

if TYPE_CHECKING:
    from mayday.tools.resources.rows.database import Database


class TablePlace(Value):
    root: Path  # where a relative SQLite path starts
    database: DatabaseSettings


class SettingsRows(ValueDriver):
    name, prefix, noun = "rows", "row:", "setting"

    @cached_property
    def _place(self) -> TablePlace | None:
        service = self.context.service
        return TablePlace(root=service.root.resolve(), database=service.database) if service.database else None

    @cached_property
    def database(self) -> "Database | None":
        return self._open(self._place) if self._place else None

    def _open(self, place: TablePlace) -> "Database":
        from mayday.tools.resources.rows.database import Database  # SQLAlchemy takes 14 MB

        return Database(place.database, place.root, self.context.blobs, self.context.vault, self.prefix)

    @property
    def place(self) -> str:
        return self._place.model_dump_json() if self._place else ""

    def scan(self) -> Scan:
        try:
            rows = self.database.rows() if self.database else {}
        except DatabaseError as error:
            return Scan(unread=(self.prefix,), problem=str(error))
        return Scan({path: entry for path, entry in rows.items() if self.area(path)})

    def area(self, path: str) -> Area | None:
        service = self.context.service
        ignored = any(fnmatchcase(path, pattern) for pattern in service.ignore if pattern.startswith(self.prefix))
        return "config" if service.database and service.database.settings and not ignored else None

    def guard(self, path: str) -> None:
        if not self.area(path):
            raise Refused("this service declares no settings table, or ignores that row")

    def text(self, entry: Entry) -> str:
        return as_text(self.context.blobs.get(entry.digest))

    def drafted_path(self, draft: Draft) -> str | None:
        """A draft gives `row` and the new value, or it rewrites the line `KEY = VALUE` that a search showed."""
        if draft.row is not None:
            return self.prefix + self.key(draft.row)
        if super().drafted_path(draft) is None:
            return None
        if " = " not in draft.new:
            raise Refused("to change a settings row, give `row` and its `new` value")
        return self.prefix + draft.new.partition(" = ")[0]

    def drafted(self, path: str, entry: Entry | None, draft: Draft) -> list[Change]:
        value = draft.new if draft.row is not None else draft.new.partition(" = ")[2]
        return [SetRow(path=path, label=self.label(path), base=entry and entry.digest, value=value)]

    def planned(self, path: str, before: Entry | None, parts: Sequence[Change]) -> Entry | None:
        if len(parts) > 1 or not isinstance(part := parts[0], SetRow):
            return super().planned(path, before, parts)
        blobs, old_lines = self.context.blobs, self.text(before).split("\n") if before else []
        value: object = "\n".join(self.context.vault.reveal(path, line, old_lines) for line in part.value.split("\n"))
        if before and type(unpack(blobs.get(before.digest))) is int and re.fullmatch(r"-?\d{1,18}", part.value):
            value = int(part.value)
        return Entry(blobs.put(pack(value)), kind="row", extra=before and before.extra)

    def facts(self, part: Change, before: Entry | None, after: Entry | None) -> PartFacts:
        if not isinstance(part, SetRow) or after is None:
            return super().facts(part, before, after)
        path, healthy = part.path, self.context.generations.versions(part.path)
        removed, added = self.shown(path, before), self.shown(path, after)
        restores = any(old.digest == after.digest for old in healthy)

        def assignment(entry: Entry) -> str:
            return f'{self.key(path)} = "{self.text(entry)}"'

        known = map(assignment, filter(None, [before, *healthy]))
        return self.line_facts(path, removed, added).model_copy(
            update={
                "restores": restores,
                "repairs": not restores and is_small_repair(removed, added, ()),
                "novelties": novelties(assignment(after), known, "config", self.context.vault.redact),
            }
        )

    def swap(self, place: str, path: str, expected: Entry | None, new: Entry | None) -> Entry | None:
        database = self.database if place == self.place else self._open(TablePlace.model_validate_json(place))
        if not database or not database.settings:
            raise DatabaseError("mayday.toml no longer declares the settings table")
        return database.swap(self.key(path), expected, new)
