"""Values of the wrong form: a letter in a number, a unit in the wrong case, another program's word for "yes"."""

import re
from collections.abc import Iterator

from mayday.investigators.guess import Guess
from mayday.investigators.syntax.page import Line
from mayday.investigators.words import NO, YES
from mayday.rules.diagnosis.clues import Clues
from mayday.rules.text.spelling import distance
from mayday.tools.api.evidence import Hit

_VALUE = re.compile(r"""(?<=[\s=:])["']?([^\s=:"';,]+(?: [A-Za-z ]+)?)["']?[;,]?$""")
_REFUSED = r"invalid|bad|wrong|illegal|must be|requires|expect|not a |could not convert|cannot parse|unknown unit"
_DIGITS = str.maketrans("OoIl", "0011")


def guesses(line: Hit, weight: float, clues: Clues) -> Iterator[Guess]:
    found = _VALUE.search(Line.of(line.text).code)
    if found and clues.says(_REFUSED):
        for new, likelihood in _meant(found[1], clues):
            text = line.text[: found.start(1)] + new + line.text[found.end(1) :]
            if new != found[1]:
                yield Guess.rewrite(likelihood * weight, line, text, f"says {found[1]} where {new} may be meant")


def _meant(value: str, clues: Clues) -> Iterator[tuple[str, float]]:
    offered = {name.lower(): name for name in clues.offered}
    for family in (YES, NO):
        if value.lower() in family and value.lower() not in offered:
            yield from ((offered[word], 0.7) for word in family if word in offered)
    if not (amount := re.fullmatch(r"(\d[\dOoIl]*?)((?![Oo]|[Il](?![A-Za-z])) ?[A-Za-z][A-Za-z ]*)?", value)):
        return
    number, unit = amount[1], amount[2] or ""
    if not number.isdecimal():
        yield number.translate(_DIGITS) + unit, 0.8
    elif len(unit) <= 4 and unit:
        units = [name for name in clues.offered if len(name) <= 3 and distance(unit.lower(), name.lower(), 1) <= 1]
        units.sort(key=lambda name: name.lower() != unit.lower())
        yield from ((number + name, 0.8 if name.lower() == unit.lower() else 0.5) for name in units[:1])
        yield number + re.sub(r"(.)\1", r"\1", unit).strip(), 0.7
        if len(unit) == 2 and unit[1] in "bB" and not units:
            yield number + unit[0], 0.45
    # Without its unit a number means something else, so only a reader that takes no unit at all gets it bare.
    if unit and value in clues.said and clues.says(r"\bint\b|integer|float|numeric"):
        yield number, 0.5
