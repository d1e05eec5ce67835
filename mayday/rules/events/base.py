"""What every kind of event has."""

from typing import Any, ClassVar

from mayday.rules.status import Status
from mayday.rules.value import Value


class Note(Value):
    """An event in the form in which it is stored, and in which workflow histories hold it."""

    kind: str
    actor: str
    text: str
    data: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies defaults)
    status: Status | None = None  # the incident's status from here on


class Event(Value):
    """The fields of a subclass are the event's `data`, which is public. docs/api.md lists them."""

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str = "") -> None:
        super().__init_subclass__()
        cls.kind = kind

    def note(self, actor: str, text: str, status: Status | None = None) -> Note:
        """A field that was not given is left out of `data`."""
        data = {name: value for name, value in self if name in self.model_fields_set}
        return Note(kind=self.kind, actor=actor, text=text, data=data, status=status)
