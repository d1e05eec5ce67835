"""A fix is data. Each part names the content that it expects (`base`), and holds no secret."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field
from pydantic_core import to_json

from mayday.rules.value import Value, short_hash


class _Change(Value):
    """A part that writes to one resource."""

    path: str
    label: str = ""  # what people call the resource, where that is not its path

    @property
    def name(self) -> str:
        return self.label or self.path

    @property
    def place(self) -> str:
        return self.name


class Edit(_Change):
    """Replaces lines [start, end), counted from 0, with new text. Without a base, it creates the file."""

    identified_by: ClassVar = ("path", "base", "start", "end", "text")

    kind: Literal["edit"] = "edit"
    base: str | None
    start: int
    end: int
    text: str

    @property
    def place(self) -> str:
        return f"{self.name}:{self.start + 1}"

    @property
    def summary(self) -> str:
        return f"edit {self.place}"


class RestoreLines(_Change):
    """Replaces lines [start, end) with lines of a healthy version, by reference."""

    identified_by: ClassVar = ("path", "base", "start", "end", "source", "source_start", "source_end")

    kind: Literal["restore-lines"] = "restore-lines"
    base: str
    start: int
    end: int
    source: str
    source_start: int
    source_end: int

    @property
    def place(self) -> str:
        return f"{self.name}:{self.start + 1}"

    @property
    def summary(self) -> str:
        return f"restore {self.place}"


class Restore(_Change):
    """Puts a whole file, link or row back to a healthy version. Without a source, it removes it."""

    identified_by: ClassVar = ("path", "base", "source")

    kind: Literal["restore"] = "restore"
    base: str | None
    source: str | None
    back_to: str = ""  # what people call the healthy version, if this rolls a deploy back

    @property
    def summary(self) -> str:
        if self.back_to:
            return f"roll {self.name} back to {self.back_to}"
        return f"{'restore' if self.source else 'remove'} {self.name}"


class SetMode(_Change):
    identified_by: ClassVar = ("path", "base", "base_mode", "mode", "owner")

    kind: Literal["mode"] = "mode"
    base: str
    base_mode: int
    mode: int
    owner: tuple[int, int] | None = None

    @property
    def summary(self) -> str:
        return f"chmod {self.mode:o} {self.name}"


class SetRow(_Change):
    identified_by: ClassVar = ("path", "base", "value")

    kind: Literal["row"] = "row"
    base: str | None
    value: str

    @property
    def summary(self) -> str:
        return f"change {self.name}"


class RunAction(Value):
    identified_by: ClassVar = ("name",)

    kind: Literal["action"] = "action"
    name: str

    @property
    def summary(self) -> str:
        return f"run {self.name}"


class RunRemedy(Value):
    """One of Mayday's own host remedies. The tool server holds the plan, which says exactly what it touches."""

    identified_by: ClassVar = ("name", "plan")

    kind: Literal["remedy"] = "remedy"
    name: str
    plan: str  # the plan's digest
    title: str

    @property
    def summary(self) -> str:
        return self.title


Change = Edit | RestoreLines | Restore | SetMode | SetRow
Part = Annotated[Change | RunAction | RunRemedy, Field(discriminator="kind")]


def part_id(part: Part) -> str:
    """Returns the part's id. Only the fields in `identified_by` count, so a new field voids no waiting approval."""
    return short_hash(to_json({name: getattr(part, name) for name in ("kind", *part.identified_by)}).decode())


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
        return [part for part in self.parts if not isinstance(part, RunAction | RunRemedy)]

    @property
    def remedies(self) -> list[RunRemedy]:
        return [part for part in self.parts if isinstance(part, RunRemedy)]

    @property
    def actions(self) -> list[str]:
        return [part.name for part in self.parts if isinstance(part, RunAction)]

    @property
    def summary(self) -> str:
        more = f" and {len(self.parts) - 3} more" if len(self.parts) > 3 else ""
        return ", ".join(part.summary for part in self.parts[:3]) + more or "reload only"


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
