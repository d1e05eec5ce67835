"""A file's path is relative to the service's root, and has no prefix. A file outside the root has its absolute path."""

import os
from collections.abc import Iterator, Sequence

from mayday.rules.approval.gate import Area, Gate, PartFacts
from mayday.rules.approval.review import Revision
from mayday.rules.deploys import migrations
from mayday.rules.fixes.difference import Difference
from mayday.rules.fixes.fix import Change, Draft, Restore, RestoreLines, SetMode
from mayday.rules.text.encoding import Text
from mayday.tools.resources.driver import Context, Driver
from mayday.tools.resources.errors import Refused
from mayday.tools.resources.files import differences, drafting, editing, facts, rendering, writer
from mayday.tools.resources.files.tree import Tree
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.history import Write
from mayday.tools.snapshots.tracker import Scan


class Files(Driver):
    name, prefix, copyable = "files", "", True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.tree = Tree(context)

    @property
    def place(self) -> str:
        return str(self.tree.root)

    def can_copy(self, path: str) -> bool:
        return not os.path.isabs(path)

    def scan(self) -> Scan:
        return self.tree.scan()

    def paths_on_disk(self) -> list[str]:
        return [os.path.join(self.place, path) for path in self.tree.areas]

    def area(self, path: str) -> Area | None:
        return self.tree.area(path)

    def shown(self, path: str, entry: Entry | None) -> list[str] | None:
        if entry is None:
            return []
        text = None if entry.kind == "opaque" else Text.of(self.context.blobs.get(entry.digest))
        return None if text is None else [self.tree.shown(path, line) for line in text.lines]

    def searchable(self, path: str, entry: Entry) -> bytes | None:
        text = Text.of(self.context.blobs.get(entry.digest)) if entry.kind == "file" else None
        return b"".join(text.lines) if text else None

    def differences(self, path: str, now: Entry | None, healthy: Entry | None) -> Iterator[Difference]:
        if healthy is None and os.path.isabs(path):
            return  # a new link or a new setting may have brought it into view, so the file itself need not be new
        if now or not os.path.lexists(self.tree.root / path):  # one that is there but no longer watched is not lost
            yield from differences.of_file(self.tree, path, now, healthy, self.whole_difference)

    def drafted_path(self, draft: Draft) -> str | None:
        return None if draft.path is None else self.tree.real_path(draft.path)

    def drafted(self, path: str, entry: Entry | None, draft: Draft) -> list[Change]:
        return drafting.parts_of(self.tree, path, entry, draft)

    def rebased(self, part: Change, entry: Entry | None) -> Change:
        return drafting.rebased(self.tree, part, entry)

    def guard(self, path: str) -> None:
        scope = self.tree.scope
        if not scope.is_plain(path):
            raise Refused(f"{path[:200]!r} is not a plain path inside the service's root")
        if scope.is_guarded(path) or (scope.shares_guarded_inode(path) and not os.path.islink(scope.root / path)):
            raise Refused(f"{path} belongs to Mayday, or to a check, reload or action, and no fix may change it")
        if not scope.is_watchable(path) or not (self.area(path) or self.context.generations.versions(path)):
            raise Refused(f"{path} is not among the service's config or code files")

    def planned(self, path: str, before: Entry | None, parts: Sequence[Change]) -> Entry | None:
        if not before and os.path.lexists(self.tree.root / path):
            raise Refused(f"{path} exists, but is not a watched file")
        if self.tree.is_undeclared(path) and not all(self._only_restores(part) for part in parts):
            raise Refused(f"{path} is outside the service's root, so it can only be put back; list it in `outside`")
        wholes = [part for part in parts if isinstance(part, Restore)]
        restored = super().planned(path, before, wholes) if wholes else before
        return editing.edited(self.tree, path, before, restored, parts)

    def _only_restores(self, part: Change) -> bool:
        if isinstance(part, SetMode):
            return any(part.mode == old.mode for old in self.context.generations.versions(part.path))
        return isinstance(part, RestoreLines) or (isinstance(part, Restore) and part.source is not None)

    def facts(self, part: Change, before: Entry | None, after: Entry | None) -> PartFacts:
        found = facts.of_part(self.tree, part, before, after, self.line_facts) or super().facts(part, before, after)
        asks = []
        if self.tree.is_undeclared(part.path):
            asks.append(f"{part.path} is outside the service's root, and `outside` does not list it")
        if after is None and (migration := migrations.migration_at(part.path)):
            asks.append(migrations.caution([migration]))
        return found.model_copy(update={"gate": Gate(level="ask-first", reasons=tuple(asks))}) if asks else found

    def revision(self, path: str, before: Entry | None, parts: Sequence[tuple[Change, PartFacts]]) -> Revision:
        return facts.revision(self.tree, path, before, parts)

    def diff(self, write: Write) -> str:
        return rendering.diff(self.tree, write)

    def patch(self, write: Write) -> bytes | None:
        return b"" if os.path.isabs(write.path) else rendering.patch(self.tree, write)

    def secure_revert(self, write: Write) -> None:
        writer.secure_revert(self.context, write)

    def release_revert(self, write: Write) -> None:
        writer.release_revert(write)

    def put(self, write: Write) -> None:
        writer.put(self.context, write)

    def take_back(self, write: Write, interrupted: bool) -> bool:
        return writer.take_back(self.context, write, interrupted)

    def still_stands(self, write: Write, held: Entry | None) -> bool:
        return writer.still_stands(self.context, write, held)
