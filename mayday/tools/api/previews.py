"""What the `preview` tool returns."""

from mayday.rules.approval.review import Objection
from mayday.rules.approval.risk import Record
from mayday.tools.api.messages import Preview


class Scrutinised(Preview):
    objections: tuple[Objection, ...] = ()
    record: Record = Record()
