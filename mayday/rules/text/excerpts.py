"""Shortens a text around the lines that matter."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise

from mayday.rules.value import clip

GAP = "[…]"
LONGEST_PIECE = 200
NEARBY = 0.6  # the share of a line's weight that passes to its neighbour
HINTED, RAISED, NAMED, SAID, LAST, IN_PASSING = 4, 3, 2, 1, 0.5, 0.3  # what a line weighs
REPEATED = 0.1  # the share of its weight that a line keeps if it differs from an earlier one only in numbers
_WORDS = (
    r"error|exception|fatal|panic|\bfail|refused|denied|cannot|can't|could not|unable|invalid|undefined|not found"
    r"|no such|timed out|unexpected"
)
_TROUBLE = re.compile(_WORDS, re.IGNORECASE)
_SIGNS = (
    (RAISED, re.compile(r"(?:Error|Exception)\b(?: \(\w+\))?: +\S|\b(?:FATAL|Fatal error|fatal|panic):|\bCaused by:")),
    (NAMED, re.compile(r'\w(?:Error|Exception)\b|\bERROR\b|(?<![\w.#-])error"?: *\S')),
    # A word of a sentence, and no part of a selector, a class, a path or an identifier.
    (SAID, re.compile(rf"""(?<![\w.#/-])(?<!=["'])(?:{_WORDS})[a-z]*(?![\w/(-]|\.\w)""", re.IGNORECASE)),
    (IN_PASSING, _TROUBLE),
)
_LONGEST_WORD = 60


def _word_start(line: str, at: int) -> int:
    since = max(0, at - _LONGEST_WORD)
    return max(since, *(line.rfind(sign, since, at) + 1 for sign in " >}"))


def _split(line: str, longest: int) -> list[str]:
    """Splits a long line, such as a minified page, between words. A word that reports trouble begins a piece."""
    if len(line) <= longest:
        return [line]
    starts = sorted({0, *(_word_start(line, found.start()) for found in _TROUBLE.finditer(line)), len(line)})
    words = re.compile(rf".{{1,{longest}}}(?: |$)|.{{1,{longest}}}")
    return [piece for start, end in pairwise(starts) for piece in words.findall(line[start:end])]


def _pieces(text: str, longest: int) -> list[tuple[str, str]]:
    """Returns each piece with the break before it."""
    return [("" if at else "\n", piece) for line in text.split("\n") for at, piece in enumerate(_split(line, longest))]


def _trouble(pieces: list[tuple[str, str]]) -> Iterator[float]:
    """Yields how plainly each piece reports trouble."""
    shapes, depth = set[str](), None
    for before, piece in pieces:
        weight = next((weight for weight, sign in _SIGNS if sign.search(piece)), 0) if _TROUBLE.search(piece) else 0
        if before:
            indent = len(piece) - len(piece.lstrip(" |"))
            if piece.lstrip(" |").startswith('File "'):
                depth = indent
            elif depth is not None and indent < depth and piece.strip():  # it ends a traceback, whatever it says
                weight, depth = RAISED, None
        shape = re.sub(r"\d+", "0", piece.strip())
        yield weight * REPEATED if shape in shapes else weight
        shapes.add(shape)


def around(text: str, limit: int, hints: Collection[str] = ()) -> str:
    """Keeps the first line, the lines that hold a hint or report trouble, and as many of their neighbours as fit."""
    if len(text) <= limit:
        return text
    pieces = _pieces(text, max(1, min(LONGEST_PIECE, limit // 3)))
    wanted = {hint.lower() for hint in hints}
    weights = [
        HINTED * sum(hint in piece.lower() for hint in wanted) + trouble
        for (_, piece), trouble in zip(pieces, _trouble(pieces), strict=True)
    ]
    if not any(weights):
        return clip(text, limit)
    weights[-1] = max(weights[-1], LAST)
    for at in range(1, len(weights)):
        weights[at] = max(weights[at], NEARBY * weights[at - 1])
    for at in reversed(range(len(weights) - 1)):
        weights[at] = max(weights[at], NEARBY * weights[at + 1])
    gap = len(GAP) + 2
    kept, left = set[int](), limit - gap
    # Among equals, those nearest to either end go first, because a cause is as often last as first.
    for at in sorted(range(len(pieces)), key=lambda at: (at > 0, -weights[at], min(at, len(pieces) - at))):
        cost = len(pieces[at][1]) + 1 + gap * (1 - (at - 1 in kept) - (at + 1 in kept))
        if cost > left:
            break
        kept.add(at)
        left -= cost
    shown = ["".join(pieces[at]) if at - 1 in kept or at == 0 else f"\n{GAP}\n{pieces[at][1]}" for at in sorted(kept)]
    return ("".join(shown) + ("" if len(pieces) - 1 in kept else f"\n{GAP}")).removeprefix("\n")
