"""A fix is data. Each part names the content that it expects (`base`), and holds no secret."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field
from pydantic_core import to_json

from mayday.rules.value import Value, short_hash

ROW = "row:"  # a settings row is addressed like a file, with this before its key


class Edit(Value):
    """Replaces lines [start, end), counted from 0, with new text. Without a base, it creates the file."""

    identified_by: ClassVar = ("path", "base", "start", "end", "text")

    kind: Literal["edit"] = "edit"
    path: str
    base: str | None
    start: int
    end: int
    text: str


class RestoreLines(Value):
    """Replaces lines [start, end) with lines of a healthy version, by reference."""

    identified_by: ClassVar = ("path", "base", "start", "end", "source", "source_start", "source_end")

    kind: Literal["restore-lines"] = "restore-lines"
    path: str
    base: str
    start: int
    end: int
    source: str
    source_start: int
    source_end: int


class Restore(Value):
    """Puts a whole file, link or row back to a healthy version. Without a source, it removes it."""

    identified_by: ClassVar = ("path", "base", "source")

    kind: Literal["restore"] = "restore"
    path: str
    base: str | None
    source: str | None


class SetMode(Value):
    identified_by: ClassVar = ("path", "base", "base_mode", "mode", "owner")

    kind: Literal["mode"] = "mode"
    path: str
    base: str
    base_mode: int
    mode: int
    owner: tuple[int, int] | None = None


class SetRow(Value):
    identified_by: ClassVar = ("path", "base", "value")

    kind: Literal["row"] = "row"
    path: str
    base: str | None
    value: str


class RunAction(Value):
    identified_by: ClassVar = ("name",)

    kind: Literal["action"] = "action"
    name: str


Change = Edit | RestoreLines | Restore | SetMode | SetRow
Part = Annotated[Change | RunAction, Field(discriminator="kind")]


def part_id(part: Part) -> str:
    """Only the fields in `identified_by` count, so a field that is added later voids no waiting approval."""
    return short_hash(to_json({name: getattr(part, name) for name in ("kind", *part.identified_by)}).decode())


def describe(part: Part) -> str:
    if isinstance(part, RunAction):
        return f"run {part.name}"
    name = f"setting {part.path.removeprefix(ROW)}" if part.path.startswith(ROW) else part.path
    match part:
        case Edit():
            return f"edit {name}:{part.start + 1}"
        case RestoreLines():
            return f"restore {name}:{part.start + 1}"
        case Restore():
            return f"{'restore' if part.source else 'remove'} {name}"
        case SetMode():
            return f"chmod {part.mode:o} {name}"
        case SetRow():
            return f"change {name}"


class Fix(Value):
    """No parts means "reload only"."""

    parts: tuple[Part, ...] = ()

    @property
    def part_ids(self) -> frozenset[str]:
        return frozenset(map(part_id, self.parts))

    @property
    def id(self) -> str:
        return short_hash(*sorted(self.part_ids))

    @property
    def changes(self) -> list[Change]:
        return [part for part in self.parts if not isinstance(part, RunAction)]

    @property
    def actions(self) -> list[str]:
        return [part.name for part in self.parts if isinstance(part, RunAction)]

    @property
    def reloads(self) -> bool:
        return bool(self.changes) or not self.parts

    @property
    def summary(self) -> str:
        more = f" and {len(self.parts) - 3} more" if len(self.parts) > 3 else ""
        return ", ".join(map(describe, self.parts[:3])) + more or "reload only"


RELOAD_ONLY = Fix()


class Draft(Value):
    """One part as an investigator writes it. The tool server turns drafts into a fix, or says why it cannot.

    Give `path`, `old` and `new` (no `old` creates the file), or `path` and `mode`, or `row` and `new`, or `action`.
    """

    path: str | None = None
    old: str = ""
    new: str = ""
    line: int | None = None  # counted from 1; tells apart several places that hold `old`
    mode: int | None = None
    row: str | None = None
    action: str | None = None
