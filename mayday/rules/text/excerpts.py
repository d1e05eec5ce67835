"""Shortens a text around the lines that matter."""

import re
from collections.abc import Collection
from itertools import pairwise

from mayday.rules.value import clip

GAP = "[…]"
LONGEST_PIECE = 200
NEARBY = 0.6  # the share of a line's weight that passes to its neighbour
_TROUBLE = re.compile(
    r"error|exception|fatal|panic|\bfail|refused|denied|cannot|can't|could not|unable|invalid|undefined|not found"
    r"|no such|timed out|unexpected",
    re.IGNORECASE,
)


def _split(line: str, longest: int) -> list[str]:
    """Splits a long line, such as a minified page, between words. A word that reports trouble begins a piece."""
    if len(line) <= longest:
        return [line]
    starts = sorted({0, *(line.rfind(" ", 0, found.start()) + 1 for found in _TROUBLE.finditer(line)), len(line)})
    words = re.compile(rf".{{1,{longest}}}(?: |$)|.{{1,{longest}}}")
    return [piece for start, end in pairwise(starts) for piece in words.findall(line[start:end])]


def _pieces(text: str, longest: int) -> list[tuple[str, str]]:
    """Returns each piece with the break before it."""
    return [("" if at else "\n", piece) for line in text.split("\n") for at, piece in enumerate(_split(line, longest))]


def around(text: str, limit: int, hints: Collection[str] = ()) -> str:
    """Keeps the first line, the lines that hold a hint or report trouble, and as many of their neighbours as fit."""
    if len(text) <= limit:
        return text
    pieces = _pieces(text, max(1, min(LONGEST_PIECE, limit // 3)))
    wanted = {hint.lower() for hint in hints}
    weights: list[float] = [
        2 * sum(hint in piece.lower() for hint in wanted) + bool(_TROUBLE.search(piece)) for _, piece in pieces
    ]
    if not any(weights):
        return clip(text, limit)
    for at in range(1, len(weights)):
        weights[at] = max(weights[at], NEARBY * weights[at - 1])
    for at in reversed(range(len(weights) - 1)):
        weights[at] = max(weights[at], NEARBY * weights[at + 1])
    gap = len(GAP) + 2
    kept, left = set[int](), limit - gap
    for at in sorted(range(len(pieces)), key=lambda at: (at > 0, -weights[at])):
        cost = len(pieces[at][1]) + 1 + gap * (1 - (at - 1 in kept) - (at + 1 in kept))
        if cost > left:
            break
        kept.add(at)
        left -= cost
    shown = ["".join(pieces[at]) if at - 1 in kept or at == 0 else f"\n{GAP}\n{pieces[at][1]}" for at in sorted(kept)]
    return ("".join(shown) + ("" if len(pieces) - 1 in kept else f"\n{GAP}")).removeprefix("\n")
