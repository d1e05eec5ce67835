"""Each service's early warnings, with those that ended lately, so that people hear of each once."""

from collections.abc import Sequence

from mayday.rules.host.outlook import Remembered
from mayday.store.connection import Store
from mayday.store.tables import Service


def known(store: Store, name: str) -> list[Remembered]:
    with store.read() as session:
        return [Remembered.model_validate(each) for each in session.get_one(Service, name).warnings or ()]


def remember(store: Store, name: str, warnings: Sequence[Remembered]) -> None:
    with store.write() as session:
        row = session.get_one(Service, name, with_for_update=True)
        row.warnings = [each.model_dump(mode="json") for each in warnings]
