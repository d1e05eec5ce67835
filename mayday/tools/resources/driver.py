"""What Mayday needs from each kind of resource. No other code asks which kind a resource is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from mayday.config import Service
from mayday.rules.approval.gate import Area, PartFacts
from mayday.rules.approval.protection import protected_by
from mayday.rules.approval.review import Revision
from mayday.rules.fixes.difference import Difference
from mayday.rules.fixes.fix import Change, Draft, Restore
from mayday.rules.text.diff import Lines
from mayday.rules.text.secrets import Origin
from mayday.tools.resources.errors import Refused, Stale
from mayday.tools.secrecy.vault import Vault
from mayday.tools.snapshots.blobs import Blobs
from mayday.tools.snapshots.entry import Entry
from mayday.tools.snapshots.generations import Generations
from mayday.tools.snapshots.history import History, Write
from mayday.tools.snapshots.tracker import Scan

FACT_LINES, SHOWN_LINES = 40, 8


@dataclass(frozen=True)
class Context:
    """What every driver of one service is given."""

    service: Service
    home: Path  # the service's folder in Mayday's state
    ours: Sequence[Path]  # Mayday's own files, which no fix may change
    blobs: Blobs
    vault: Vault
    generations: Generations
    history: History

    def healthy_version(self, path: str, digest: str) -> Entry:
        """Returns a healthy version of this same path, so that a restore cannot copy content between paths."""
        pinned = [entry for operation in self.history.all() for entry in operation.sources.get(path, ())]
        for entry in self.generations.versions(path) + pinned:
            if entry.digest == digest and entry.kind != "opaque":
                return entry
        raise Stale(f"no healthy generation of {path} has that version")


def first_lines(lines: Sequence[str] | None) -> tuple[str, ...]:
    return tuple(line[:200] for line in (lines or [])[:SHOWN_LINES])


class Driver(ABC):
    """Owns every path that starts with its `prefix`. As it stands here, it can only put a whole resource back.

    A driver that takes other kinds of part extends `planned` and `facts`. Any part that it does not know is refused.
    """

    name: ClassVar[str]  # journals store it
    prefix: ClassVar[str]
    noun: ClassVar[str] = ""  # people read `NOUN KEY` in place of the path
    needs_reload: ClassVar[bool] = True  # a change takes effect only through the service's `reload`
    copyable: ClassVar[bool] = False  # a shadow copy of the service gets its own copy of the resource
    retries_revert: ClassVar[bool] = True  # trying a failed revert again and again does the service no harm

    def __init__(self, context: Context) -> None:
        self.context = context

    @classmethod
    def key(cls, path: str) -> str:
        return path.removeprefix(cls.prefix)

    @classmethod
    def label(cls, path: str) -> str:
        """What people call the resource. It is empty where the path itself will do."""
        return f"{cls.noun} {cls.key(path)}" if cls.noun else ""

    def can_copy(self, path: str) -> bool:
        return self.copyable

    # Watching

    @abstractmethod
    def scan(self) -> Scan: ...

    def paths_on_disk(self) -> Iterable[str]:
        """The files that change when a resource of the last scan does. A change to one starts a patrol at once."""
        return ()

    @abstractmethod
    def area(self, path: str) -> Area | None:
        """Returns the policy area that covers the resource, or None if no fix may change it."""

    def origin(self, path: str) -> Origin:
        """Returns the kind of text that the resource holds, which decides how its secrets are found."""
        return "code" if self.area(path) == "code" else "config"

    @abstractmethod
    def shown(self, path: str, entry: Entry | None) -> list[str] | None:
        """Returns the resource's lines with handles for secrets, or None if it is not text."""

    def searchable(self, path: str, entry: Entry) -> bytes | None:
        """Returns the text that searches read. A search redacts whatever it returns from this text."""
        return "\n".join(self.shown(path, entry) or []).encode()

    def differences(self, path: str, now: Entry | None, healthy: Entry | None) -> Iterator[Difference]:
        """Yields each difference from a healthy version, with the part that undoes it."""
        if self.area(path):
            yield self.whole_difference(path, now, healthy)

    def whole_difference(self, path: str, now: Entry | None, healthy: Entry | None) -> Difference:
        lines = self.shown(path, now)
        return Difference(
            path=path,
            what="added" if healthy is None else "lost" if now is None else "changed",
            now=first_lines(lines),
            healthy=first_lines(self.shown(path, healthy)),
            cost=max(1, len(lines or [])),
            undo=Restore(path=path, label=self.label(path), base=now and now.digest, source=healthy and healthy.digest),
        )

    # Planning

    def drafted_path(self, draft: Draft) -> str | None:
        """The path that a draft is about, or None if the draft is for another driver."""
        return draft.path if draft.path and draft.path.startswith(self.prefix) else None

    def drafted(self, path: str, entry: Entry | None, draft: Draft) -> list[Change]:
        raise Refused(f"{path} can only be put back to a healthy version")

    def rebased(self, part: Change, entry: Entry | None) -> Change:
        """Fits a part of an earlier fix to the resource as it is now."""
        return part.model_copy(update={"label": self.label(part.path)})

    def guard(self, path: str) -> None:
        """Raises Refused unless a fix may change this path."""
        if not self.area(path):
            raise Refused(f"{path} is not among the resources that a fix may change")

    def planned(self, path: str, before: Entry | None, parts: Sequence[Change]) -> Entry | None:
        """The version that these parts would leave. None means that they remove the resource."""
        if len(parts) > 1:
            raise Refused(f"two parts both replace {path}")
        if not isinstance(part := parts[0], Restore):
            raise Refused(f"{path} is not that kind of thing")
        after = self.context.healthy_version(path, part.source) if part.source else None
        return before._replace(digest=after.digest) if before and after and before.kind == after.kind else after

    def facts(self, part: Change, before: Entry | None, after: Entry | None) -> PartFacts:
        """What Risk, the Reviewer and the policy need to know of one part."""
        if not isinstance(part, Restore):
            raise Refused(f"Mayday cannot tell what a part of the kind `{part.kind}` does to {part.path}")
        removed, added = (self.shown(part.path, entry) or [] for entry in (before, after))
        return self.line_facts(part.path, removed, added).model_copy(update={"restores": True})

    def line_facts(self, path: str, removed: Sequence[str], added: Sequence[str], above: Lines = ()) -> PartFacts:
        """`above` are the lines before these, which tell the sections and blocks that they stand in."""
        patterns, key = self.context.service.policy.protect, self.key(path)
        return PartFacts(
            area=self.area(path) or "code",
            path=path,
            removed=tuple(line[:300] for line in removed[:FACT_LINES]),
            added=tuple(line[:300] for line in added[:FACT_LINES]),
            lines=max(len(removed), len(added)),
            protected=protected_by(patterns, path, key, above, removed)
            or protected_by(patterns, path, key, above, added),
        )

    def revision(self, path: str, before: Entry | None, parts: Sequence[tuple[Change, PartFacts]]) -> Revision:
        """The whole resource without and with its new content, for the Reviewer."""
        after = self.planned(path, before, [part for part, _ in parts])
        return Revision(path, self.shown(path, before) or [], self.shown(path, after) or [])

    @abstractmethod
    def diff(self, write: Write) -> str:
        """The write as a unified diff, with handles for secrets."""

    def patch(self, write: Write) -> bytes | None:
        """Returns this write's share of a patch for `git apply`, or None if a secret cannot be left out of it."""
        return b""

    # Writing

    @property
    @abstractmethod
    def place(self) -> str:
        """Returns where writes go now. Each write records this, so a revert goes there even if mayday.toml changes."""

    def secure_revert(self, write: Write) -> None:  # noqa: B027
        """Sets aside the disk space that taking this write back will need. Raises Untouched if there is none."""

    def release_revert(self, write: Write) -> None:  # noqa: B027
        """Frees what `secure_revert` set aside. It may run twice."""

    @abstractmethod
    def put(self, write: Write) -> None:
        """Writes only if the resource still holds `write.before`. Raises Untouched if it failed and changed nothing."""

    @abstractmethod
    def take_back(self, write: Write, interrupted: bool) -> bool:
        """Undoes a write, however far it got, and may run twice. Returns whether somebody's later edit was kept."""

    @abstractmethod
    def still_stands(self, write: Write, held: Entry | None) -> bool:
        """Whether the write is still in place in the version that the resource holds now."""
