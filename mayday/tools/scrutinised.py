"""What the `preview` tool returns."""

from mayday.rules.review import Objection
from mayday.rules.risk import Record
from mayday.tools.messages import Preview


class Scrutinised(Preview):
    objections: tuple[Objection, ...] = ()
    record: Record = Record()
