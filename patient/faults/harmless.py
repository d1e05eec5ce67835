"""Edits that somebody meant, made along with a fault. A fix must leave them alone."""

import random
import re
from collections.abc import Collection
from typing import NamedTuple

from patient.instance import Patient

ROW = "settings"


class Knob(NamedTuple):
    place: str  # a file, or ROW
    pattern: str  # what to replace, or the row's name
    choices: tuple[str, ...]


class Meant(NamedTuple):
    place: str
    pattern: str
    text: str

    def survives(self, patient: Patient) -> bool:
        return _current(patient, self.place, self.pattern) == self.text


def _each(form: str, *values: object) -> tuple[str, ...]:
    return tuple(form.format(value) for value in values)


KNOBS = (
    Knob("config/app.ini", r"^session_hours = .*", _each("session_hours = {}", 4, 10, 12, 24)),
    Knob("config/app.ini", r"^pool_timeout = .*", _each("pool_timeout = {}", 0.8, 0.9, 1.1, 1.2)),
    Knob("config/app.ini", r"^timeout = .*", _each("timeout = {}", 2.75, 3, 3.25)),
    Knob("config/app.ini", r"^title = .*", _each("title = Harbour {}", "Sales", "Trade CRM", "Wholesale")),
    Knob("config/routes.ini", r"^# address.*", _each("# address = view{}", ", in menu order", "; restart to apply")),
    Knob("app/views.py", r"^TOP_CUSTOMERS = .*", _each("TOP_CUSTOMERS = {}", 6, 7, 8, 10)),
    Knob("app/health.py", r"^LATE_SECONDS = .*", _each("LATE_SECONDS = {}", 240, 420, 600)),
    Knob("templates/base.html", r"open \d\d:00 to \d\d:00", _each("open 07:00 to {}:00", 17, 19, 20)),
    Knob("templates/orders.html", r"Newest [\w ]+", _each("Newest {}", "at the top", "orders first", "to oldest")),
    Knob("templates/style.css", r"--accent: #\w+", _each("--accent: #{}", "1d5fa8", "0b7261", "5446a8")),
    Knob(ROW, "banner", _each("Free delivery on orders above {} EUR.", 250, 400, 500, 750)),
)


def _current(patient: Patient, place: str, pattern: str) -> str | None:
    if place == ROW:
        return patient.settings.get(pattern)
    found = re.search(pattern, patient.read(place), re.MULTILINE)
    return found[0] if found else None


def make_edits(
    patient: Patient, chance: random.Random, count: int, near: Collection[str], avoid: Collection[str]
) -> list[Meant]:
    """One is in a place that the fault touches, where there is one, so that restoring a whole file loses it."""
    shuffled = chance.sample(KNOBS, len(KNOBS))
    knobs = [knob for knob in shuffled if knob.place not in avoid and _current(patient, knob.place, knob.pattern)]
    beside = [knob for knob in knobs if knob.place in near][:1]
    made = []
    for place, pattern, choices in [*beside, *(knob for knob in knobs if knob not in beside)][:count]:
        text = chance.choice([choice for choice in choices if choice != _current(patient, place, pattern)])
        if place == ROW:
            patient.sql("update settings set value = ? where name = ?", text, pattern)
        else:
            patient.write(place, re.sub(pattern, text, patient.read(place), count=1, flags=re.MULTILINE))
        made.append(Meant(place, pattern, text))
    return made
